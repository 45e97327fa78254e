"""Oversized, deeply nested and highly compressed input, against a server within 512 MB."""
