"""What a bug report needs to know about the computer. It names no person and no folder."""

import platform
from importlib.metadata import version

import psutil
import torch

from .. import __version__

PACKAGES = ("torch", "transformers", "huggingface_hub", "safetensors", "pillow")


def describe(device: torch.device) -> list[str]:
    memory = psutil.virtual_memory()
    lines = [
        f"ComfyUI-ATA {__version__}, Python {platform.python_version()}, {platform.platform()}",
        ", ".join(f"{name} {version(name)}" for name in PACKAGES),
        f"RAM: {memory.available / 1e9:.1f} of {memory.total / 1e9:.1f} GB free",
    ]
    if device.type != "cuda":
        return [*lines, f"Device: {device.type}, {torch.get_num_threads()} threads"]
    free, total = torch.cuda.mem_get_info(device)
    name = torch.cuda.get_device_name(device)
    return [*lines, f"Device: {name}, {free / 1e9:.1f} of {total / 1e9:.1f} GB free"]
