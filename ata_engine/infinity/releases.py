"""What is known about the released models that their files do not say."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import ATAError
from .transformer import TransformerConfig

ADDRESS = "https://huggingface.co/FoundationVision/Infinity"
WRONG_VAE_BYTES = 1_557_325_341  # infinity_vae_d32.pth, with the same shapes as the 2B model's VAE


@dataclass(frozen=True)
class Release:
    name: str
    scales: int | None = None
    vae_files: tuple[str, ...] = ()
    cfg: float = 3.0
    temperature: float = 0.5
    squares_only: bool = False


INFINITY_125M = Release("Infinity-125M", 7, ("infinity_vae_d16.pth",), cfg=4.0)
INFINITY_2B = Release("Infinity-2B", 13, ("infinity_vae_d32reg.pth", "infinity_vae_d32_reg.pth"))
INFINITY_8B = Release("Infinity-8B", 13, ("infinity_vae_d56_f8_14_patchify.pth",), temperature=1.0)
INFINITY_8B_512 = replace(INFINITY_8B, name="Infinity-8B-512", scales=10)


def identify(config: TransformerConfig, files: list[Path]) -> Release:
    """A fine-tune counts as the release whose shapes it has."""
    match config.depth, config.width, config.bits:
        case 12, 768, 16:
            return INFINITY_125M
        case 32, 2048, 32:
            return INFINITY_2B
        case 40, 3584, 56:
            return _identify_8b(files)
    return Release(_name(files))


def _name(files: list[Path]) -> str:
    return files[0].stem if len(files) == 1 else files[0].parent.name


def _identify_8b(files: list[Path]) -> Release:
    """The two have equal shapes."""
    if "512" in _name(files) or len(files) == 8:
        return INFINITY_8B_512
    return INFINITY_8B if len(files) == 4 else replace(INFINITY_8B, scales=None)


def check_vae(release: Release, vae: Path) -> None:
    if release is INFINITY_2B and vae.is_file() and vae.stat().st_size == WRONG_VAE_BYTES:
        raise ATAError(
            f"{vae} is infinity_vae_d32.pth, which gives poor pictures with {release.name}. "
            f"Download {release.vae_files[0]} from {ADDRESS}."
        )
