"""Small experiments on the demo model. Run `python -m benchmarks.studies --help`."""
