"""Programs that fill an instance for a benchmark."""
