"""Benchmarks. `python -m ops.bench --help` lists the rows, and docs/performance.md gives their methods."""
