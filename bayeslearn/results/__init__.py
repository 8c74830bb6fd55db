"""A finished fit: its named draws, diagnostics and summaries, and the saved file."""
