"""Files to validated trials, and designs to schedules."""
