"""What the process runs on: the queue, live events and the CPU thread."""
