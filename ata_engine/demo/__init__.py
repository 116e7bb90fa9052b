"""A miniature Infinity, trained on drawings, so that everything runs on any laptop."""

from pathlib import Path

from ..infinity.releases import Release

MODEL = Path(__file__).with_name("demo_transformer.safetensors")
VAE = Path(__file__).with_name("demo_vae.safetensors")
DIRECTIONS = Path(__file__).with_name("directions")
TEXT_ENCODER = "google/flan-t5-small"
RELEASE = Release("Demo model", scales=7, squares_only=True)
