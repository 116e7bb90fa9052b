"""Infinity, the bitwise next-scale text-to-image model, in plain PyTorch."""
