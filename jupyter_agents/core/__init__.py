"""Briefs, events, statuses and errors: plain data, no I/O."""
