"""Clicks: telling what a request is, recording it, and filing it for statistics."""
