"""The recipe of the demo model. Run `python -m tools.demo_model --help`."""
