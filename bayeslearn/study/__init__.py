"""Studies: from a file that names data and models to a folder of fits with their report."""
