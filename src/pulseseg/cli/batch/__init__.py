"""Running a task over files, and the table and report that come of it."""
