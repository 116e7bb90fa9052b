"""Our model folders, with those that extra_model_paths.yaml adds."""

import re
from contextlib import suppress
from pathlib import Path, PurePath

import folder_paths

from ...ata_engine import ATAError, demo
from ...ata_engine.infinity.checkpoints import INDEX, SAFETENSORS
from ...ata_engine.infinity.releases import how_to_get

MODELS = "infinity"
TEXT_ENCODERS = "text_encoders"
DIRECTIONS = "ata_directions"

_SHARD = re.compile(r"model-\d+-of-\d+\.safetensors")


def register() -> None:
    for kind in (MODELS, DIRECTIONS):
        folder = Path(folder_paths.models_dir, kind)
        # Users look for it to drop files in, and ComfyUI notices them only in a folder it has seen.
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        folder_paths.add_model_folder_path(kind, str(folder))
    folder_paths.add_model_folder_path(DIRECTIONS, str(demo.DIRECTIONS))


def paths(kind: str) -> list[Path]:
    """The preferred folder comes first."""
    return [Path(folder) for folder in folder_paths.get_folder_paths(kind)]


def names(kind: str, suffixes: tuple[str, ...] = (*SAFETENSORS, ".pth", ".pt")) -> list[str]:
    """With forward slashes, so that workflows move between systems. Shards list as their index."""
    files = map(PurePath, folder_paths.get_filename_list(kind))
    weights = (file for file in files if file.suffix.lower() in suffixes)
    listed = (file.with_name(INDEX) if _SHARD.fullmatch(file.name) else file for file in weights)
    return sorted({file.as_posix() for file in listed})


def resolve(kind: str, name: str) -> Path:
    found = folder_paths.get_full_path(kind, name)
    if found is None:
        raise ATAError(f'"{name}" is missing. {how_to_get(name, paths(kind)[0])}')
    return Path(found)
