"""Where the networks live and where their files are. ComfyUI supplies its own."""

from pathlib import Path
from typing import Literal

import torch
from torch import nn

from .infinity.hub import cached_file
from .infinity.layers import Operations
from .infinity.text import TOKENIZER

Part = Literal["transformer", "vae", "text encoder"]


class Host:
    """Plain PyTorch: everything is loaded onto one device and stays there."""

    operations = Operations()

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def device(self, part: Part) -> torch.device:
        """Where `part` computes."""
        return self._device

    def storage(self, part: Part) -> torch.device:
        """Where `part` is loaded to."""
        return self._device

    def adopt(self, part: Part, network: nn.Module) -> None:
        """Called once for each network, after loading."""

    def prepare(self, *parts: Part, memory: int = 0) -> None:
        """Called before each use, with the bytes that the work needs beside the weights."""

    def folders(self, part: Part, model_folder: Path) -> list[Path]:
        """Where to look for a part that the user did not name. It belongs in the first."""
        if part == "text encoder":
            return [model_folder.parent / "text_encoders", model_folder]
        return [model_folder]

    def tokenizer(self) -> Path | None:
        """For a text encoder that came without one. All sizes of Flan-T5 share it."""
        names = ("google/flan-t5-xl", "google/flan-t5-small")
        return next(filter(None, (cached_file(name, TOKENIZER) for name in names)), None)
