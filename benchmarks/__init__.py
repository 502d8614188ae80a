"""Measurements, each run as `python -m benchmarks.NAME --help`. docs/benchmarks.md has results."""
