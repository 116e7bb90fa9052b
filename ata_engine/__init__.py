"""Attribute sliders for the Infinity text-to-image model. See docs/python.md."""

from .conditioning import Conditioning
from .directions import Direction, subtract
from .editing import Edit, edit, edit_with_region
from .errors import ATAError
from .learning import DirectionPair, train_delta_mod
from .loader import load
from .model import Model
from .sampling import generate
from .scale_masks import ScaleMask
from .text_difference import direction_from_text

__all__ = [
    "ATAError",
    "Conditioning",
    "Direction",
    "DirectionPair",
    "Edit",
    "Model",
    "ScaleMask",
    "direction_from_text",
    "edit",
    "edit_with_region",
    "generate",
    "load",
    "subtract",
    "train_delta_mod",
]
