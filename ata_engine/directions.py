"""A direction in the space of a model's aligned text tokens, and its arithmetic."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, get_args

from torch import Tensor

from . import direction_file
from .errors import ATAError

Kind = Literal["attribute", "general", "specific"]
_TEXTS = ("kind", "general_prompt", "specific_prompt", "model_name", "fingerprint", "reference")


@dataclass(frozen=True, eq=False)
class Direction:
    vector: Tensor = field(repr=False)  # float32 [width], on the CPU
    kind: Kind
    general_prompt: str
    specific_prompt: str
    model_name: str
    fingerprint: str  # of the model
    reference: str = ""  # a hash of the picture it was learned from
    settings: Mapping[str, str | int | float] = field(default_factory=dict)
    thumbnail: Tensor | None = field(default=None, repr=False)  # uint8 [height, width, 3]
    gain: float = 1.0  # from calibration; a pair carries that of its difference

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", MappingProxyType(dict(self.settings)))

    def __str__(self) -> str:
        return (
            f"{self.kind.capitalize()} direction for {self.model_name}\n"
            f'From "{self.general_prompt}" to "{self.specific_prompt}"\n'
            + ", ".join(f"{name}: {value}" for name, value in self.settings.items())
        )

    @property
    def step(self) -> Tensor:
        """What strength 1 adds to a token."""
        return self.gain * self.vector

    @property
    def card(self) -> dict[str, Any]:
        """All but the tensors."""
        texts = {name: getattr(self, name) for name in _TEXTS}
        return texts | {"settings": dict(self.settings), "gain": float(self.gain)}

    @cached_property
    def digest(self) -> str:
        """Equal for directions with the same content."""
        card = json.dumps(self.card, sort_keys=True).encode()
        return hashlib.sha256(card + self.vector.numpy().tobytes()).hexdigest()

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Writes all or nothing. Saving the same direction again is no error."""
        path = Path(path)
        try:
            direction_file.write(path, self.vector, self.thumbnail, self.card, overwrite)
        except FileExistsError:
            if not self.is_saved_at(path):
                raise NameInUse(
                    f"{path} exists already. Choose another name, or ask to overwrite it."
                ) from None

    def is_saved_at(self, path: Path) -> bool:
        try:
            return Direction.load(path).digest == self.digest
        except ATAError:
            return False

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Direction":
        vector, thumbnail, card = direction_file.read(Path(path))
        types = dict.fromkeys(_TEXTS, str) | {"settings": dict, "gain": float}
        whole = all(isinstance(card.get(name), kind) for name, kind in types.items())
        if not (whole and card["kind"] in get_args(Kind) and math.isfinite(card["gain"])):
            raise direction_file.damaged(Path(path), "its card is incomplete")
        return cls(vector, thumbnail=thumbnail, **{name: card[name] for name in types})


class NameInUse(ATAError):
    """Another file lies where a direction was to be saved."""


def subtract(general: Direction, specific: Direction) -> Direction:
    """What the general prompt needed and the specific one did not: the attribute."""
    if general.fingerprint != specific.fingerprint:
        raise ATAError(
            f"The directions were made for different models ({general.model_name} and "
            f"{specific.model_name}). Use the two that one learning run gave."
        )
    if (general.kind, specific.kind) != ("general", "specific"):
        raise ATAError(
            "Subtraction takes a general and then a specific direction, and got "
            f"{general.kind} and then {specific.kind}. Use the two of one learning run, in order."
        )
    if general.reference != specific.reference:
        raise ATAError(
            "The directions come from different pictures. What belongs to each picture would not "
            "cancel, and would end up in the slider. Use the two that one learning run gave."
        )
    return replace(
        general,
        vector=general.vector - specific.vector,
        kind="attribute",
        specific_prompt=specific.specific_prompt,
    )
