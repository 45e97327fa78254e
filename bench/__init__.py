"""Benchmarks. Each runs as `python -m bench.NAME`, and reaches only loopback."""
