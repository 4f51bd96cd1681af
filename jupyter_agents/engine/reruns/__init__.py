"""Running a cell again, and paying only for what has changed."""
