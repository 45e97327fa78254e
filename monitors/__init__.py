"""Watching pages on a schedule, and telling their owners what happened."""
