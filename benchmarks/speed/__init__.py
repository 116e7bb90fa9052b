"""Time and memory on seeded weights. Run `python -m benchmarks.speed --help`."""
