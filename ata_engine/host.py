"""Where the networks live and where their files are. ComfyUI supplies its own."""

import math
from pathlib import Path
from typing import Literal

import torch
from torch import nn

from .infinity.hub import cached_file
from .infinity.layers import Operations
from .infinity.text import TOKENIZER

Part = Literal["transformer", "vae", "text encoder"]

RESERVE = 1 << 30  # of a GPU, for its driver, the desktop and fragmentation
ROOM_FOR_TEXT_ENCODER = 14e9  # on a smaller GPU it runs on the CPU


class Host:
    """Plain PyTorch: each part is loaded onto its device and stays there."""

    operations = Operations()

    def __init__(self, device: torch.device, models: Path | None = None) -> None:
        """`models` is a folder laid out as ComfyUI's."""
        self._device, self._models = device, models

    def device(self, part: Part) -> torch.device:
        """Where `part` computes."""
        crowded = part == "text encoder" and self.capacity() < ROOM_FOR_TEXT_ENCODER
        return torch.device("cpu") if crowded else self._device

    def storage(self, part: Part) -> torch.device:
        """Where `part` is loaded to."""
        return self.device(part)

    def capacity(self) -> float:
        """The bytes that the transformer's device can give us in all."""
        device = self.device("transformer")
        if device.type != "cuda":
            return math.inf
        return torch.cuda.get_device_properties(device).total_memory - RESERVE

    def adopt(self, part: Part, network: nn.Module) -> None:
        """Called once for each network, after loading."""

    def prepare(self, *parts: Part, memory: int = 0) -> None:
        """Called before each use, with the bytes that the work needs beside the weights."""

    def folders(self, part: Part, model_folder: Path) -> list[Path]:
        """Where to look for a part that the user did not name. It belongs in the first."""
        if part != "text encoder":
            return [model_folder]
        tops = filter(None, (self._models, model_folder.parent))
        return [*(top / "text_encoders" for top in tops), model_folder]

    def tokenizer(self) -> Path | None:
        """For a text encoder that came without one. All sizes of Flan-T5 share it."""
        names = ("google/flan-t5-xl", "google/flan-t5-small")
        return next(filter(None, (cached_file(name, TOKENIZER) for name in names)), None)
