"""How well sliders work. Run `python -m benchmarks.quality --help`."""
