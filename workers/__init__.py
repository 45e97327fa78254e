"""Fetching and rendering on other machines, through Huey on Redis; knows no database."""

HEARTBEAT = 2  # Seconds between a worker's signs of life.
SILENCE = 10  # Seconds without one after which a worker, or an order, counts as lost.
