"""A table to coded trials, with a file for each kind of task."""
