"""Writes example_workflows/. Run `python -m tools.workflows --help`."""
