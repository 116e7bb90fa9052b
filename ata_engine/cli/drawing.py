"""Commands that make pictures."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from .. import editing, library, pictures, sampling, sweeps
from ..conditioning import Conditioning
from ..directions import Direction
from ..errors import ATAError
from . import shared

_NUMBER = r"\s*([+-]?(?:\d+(?:[.,]\d+)?|\.\d+))\s*"
_SLIDER = re.compile(rf"(.+)@([^@=]+)(?:={_NUMBER}(?:\.\.{_NUMBER})?)?")
_SHAPE = re.compile(rf"{_NUMBER}[:x]{_NUMBER}")

Prompt = Annotated[str, typer.Argument(help="Describes the picture, in English.")]
Picture = Annotated[Path, typer.Argument(help="The picture to change, of any size.")]
Sliders = Annotated[
    list[str] | None,
    typer.Option(help="DIRECTION@SUBJECT=STRENGTH, such as fat@chair=0.8. Repeat it for several."),
]
Keep = Annotated[float, typer.Option(help="0 lets the edit spread; 1 holds it to its core.")]
Mask = Annotated[Path | None, typer.Option(help="A picture that is white where to edit.")]
Draft = Annotated[bool, typer.Option("--draft", help="Faster, without the finest detail.")]


@dataclass(frozen=True)
class Slider:
    direction: Direction
    subject: str
    strength: float
    end: float | None  # of a range

    @classmethod
    def parse(cls, text: str, folder: Path, ranges: bool = False) -> "Slider":
        match = _SLIDER.fullmatch(text.strip())
        if not match or (match[4] and not ranges):
            example = "fat@chair=0..1" if ranges else "fat@chair or fat@chair=0.8"
            raise ATAError(f'"{text}" is no slider. Write it as {example}.')
        strength, end = (_number(n) if n else None for n in (match[3] or "1", match[4]))
        return cls(library.find(folder, match[1].strip()), match[2], strength or 0.0, end)


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _applied(conditioning: Conditioning, sliders: list[Slider]) -> Conditioning:
    for slider in sliders:
        conditioning = conditioning.apply(slider.direction, slider.subject, slider.strength)
    return conditioning


def _parsed(texts: list[str] | None, folder: Path, ranges: bool = False) -> list[Slider]:
    return [Slider.parse(text, folder, ranges) for text in texts or ()]


def generate(
    prompt: Prompt,
    out: shared.Out = Path("ata.png"),
    slider: Sliders = None,
    negative: Annotated[str, typer.Option(help="What to steer away from.")] = "",
    shape: Annotated[str, typer.Option(help="Width to height, such as 3:2.")] = "1:1",
    count: Annotated[int, typer.Option(help="How many pictures.")] = 1,
    seed: shared.Seed = 0,
    cfg: Annotated[float | None, typer.Option(help="How closely to follow the prompt.")] = None,
    temperature: Annotated[float | None, typer.Option(help="How much is left to chance.")] = None,
    draft: Draft = False,
    model: shared.ModelName = "2b",
    models: shared.Models = None,
    library: shared.Library = None,
    vae: shared.VAE = None,
    text_encoder: shared.TextEncoder = None,
    scales: shared.Scales = None,
    weights: shared.WeightType = shared.Weights.auto,
) -> None:
    """Draw pictures from a prompt."""
    sides = _SHAPE.fullmatch(shape)
    if not sides or not _number(sides[1]) > 0 < _number(sides[2]):
        raise ATAError(f'"{shape}" is no shape. Write width and height, such as 3:2.')
    sliders = _parsed(slider, shared.library_folder(library, models))
    shared.check_out(out)
    loaded = shared.load(model, models, vae, text_encoder, scales, weights)
    conditioning, ratio = (
        _applied(loaded.encode(prompt), sliders),
        _number(sides[2]) / _number(sides[1]),
    )
    with shared.progress_bar("Drawing") as progress:
        settings = (seed, count, negative, ratio, cfg, temperature)
        drawn = sampling.generate(loaded, conditioning, *settings, draft=draft, progress=progress)
    shared.write(drawn, out)


def edit(
    picture: Picture,
    prompt: Prompt,
    slider: Annotated[
        list[str], typer.Option(help="DIRECTION@SUBJECT=STRENGTH; repeat it for several.")
    ],
    out: shared.Out = Path("ata-edit.png"),
    keep: Keep = editing.KEEP,
    mask: Mask = None,
    seed: shared.Seed = 0,
    draft: Draft = False,
    model: shared.ModelName = "2b",
    models: shared.Models = None,
    library: shared.Library = None,
    vae: shared.VAE = None,
    text_encoder: shared.TextEncoder = None,
    scales: shared.Scales = None,
    weights: shared.WeightType = shared.Weights.auto,
) -> None:
    """Move sliders on a picture, and keep the rest of it. PROMPT describes it as it is.

    Example: ata edit chair.jpg "A chair in a room." --slider fat@chair=0.8
    """
    sliders = _parsed(slider, shared.library_folder(library, models))
    image, region = pictures.read(picture), pictures.read(mask).mean(3) if mask else None
    shared.check_out(out)
    loaded = shared.load(model, models, vae, text_encoder, scales, weights)
    conditioning = _applied(loaded.encode(prompt), sliders)
    with shared.progress_bar("Editing") as progress:
        edited = editing.edit(loaded, image, conditioning, keep, seed, region, draft, progress)
    shared.write(edited, out)


def sweep(
    picture: Picture,
    prompt: Prompt,
    slider: Annotated[
        list[str],
        typer.Option(
            help="DIRECTION@SUBJECT=FROM..TO; a second range makes a grid. One with a single "
            "strength stays fixed."
        ),
    ],
    steps: Annotated[int, typer.Option(help="Pictures along each range.")] = 5,
    out: shared.Out = Path("ata-sweep.png"),
    frames: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for the single pictures.")
    ] = None,
    keep: Keep = editing.KEEP,
    mask: Mask = None,
    seed: shared.Seed = 0,
    draft: Draft = False,
    model: shared.ModelName = "2b",
    models: shared.Models = None,
    library: shared.Library = None,
    vae: shared.VAE = None,
    text_encoder: shared.TextEncoder = None,
    scales: shared.Scales = None,
    weights: shared.WeightType = shared.Weights.auto,
) -> None:
    """Edit a picture at a range of strengths, and write a labelled sheet.

    Example: ata sweep chair.jpg "A chair in a room." --slider fat@chair=0..1
    """
    sliders = _parsed(slider, shared.library_folder(library, models), ranges=True)
    axes = [
        sweeps.Axis(each.direction, each.subject, each.strength, each.end, steps)
        for each in sliders
        if each.end is not None
    ]
    if not 1 <= len(axes) <= 2:
        raise ATAError("Give one or two sliders a range, as in fat@chair=0..1.")
    image, region = pictures.read(picture), pictures.read(mask).mean(3) if mask else None
    for file in (out, *([frames / "frame.png"] if frames else [])):
        shared.check_out(file)
    loaded = shared.load(model, models, vae, text_encoder, scales, weights)
    fixed = _applied(loaded.encode(prompt), [each for each in sliders if each.end is None])
    across, down = axes[0], axes[1] if axes[1:] else None
    with shared.progress_bar("Sweeping") as progress:
        swept = sweeps.sweep(
            loaded, image, fixed, across, down, keep, seed, region, draft, progress
        )
    shared.write(swept.sheets, out)
    for number, frame in enumerate(swept.pictures.split(1), 1):
        if frames:
            shared.write(frame, frames / f"{number:03}.png")
