"""Benchmarks. Each has its own command; see docs/benchmarks.md."""
