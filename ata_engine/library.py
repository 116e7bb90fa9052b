"""Saving into a folder of directions by name."""

import re
import unicodedata
from itertools import count
from pathlib import Path

from .directions import Direction, NameInUse
from .errors import ATAError

SUFFIX = ".safetensors"
MAX_NAME_BYTES = 200

# What Windows refuses is refused everywhere, so that a library can be shared.
_UNSAFE = re.compile(
    r'[<>:"|?*\x00-\x1f]|^\.|\.$|^$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)


def path_for(folder: Path, name: str) -> Path:
    """`name` may have subfolders, as in "animals/fat"."""
    cleaned = unicodedata.normalize("NFC", name).strip().removesuffix(SUFFIX)
    parts = [part.strip() for part in re.split(r"[/\\]", cleaned)]
    if any(map(_UNSAFE.search, parts)) or len(cleaned.encode()) > MAX_NAME_BYTES:
        raise ATAError(
            f'"{name}" cannot name a direction. Use a short name inside the library, such as "fat" '
            'or "animals/fat", without < > : " | ? * or a reserved name like CON.'
        )
    return folder.joinpath(*parts[:-1], parts[-1] + SUFFIX)


def add(folder: Path, name: str, direction: Direction, overwrite: bool = False) -> Path:
    """Where `name` is taken by another direction, the new one becomes "name 2", and so on."""
    wanted = path = path_for(folder, name)
    numbers = count(2)
    while True:
        try:
            direction.save(path, overwrite)
        except NameInUse:
            path = wanted.with_stem(f"{wanted.stem} {next(numbers)}")
        else:
            return path
