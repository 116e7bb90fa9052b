"""What the commands share: options, loading, progress, errors and writing pictures."""

import functools
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from torch import Tensor
from tqdm import tqdm

from .. import loader, pictures
from ..errors import ATAError
from ..host import Host
from ..infinity.precision import WEIGHT_TYPES, default_device
from ..infinity.releases import RELEASES
from ..model import Model
from ..progress import Progress

PICTURE_TYPES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}


class Weights(str, Enum):
    auto = "auto"
    bfloat16 = "bfloat16"
    float8 = "float8"
    float32 = "float32"


ModelName = Annotated[
    str, typer.Option(envvar="ATA_MODEL", help=f"{', '.join(RELEASES)}, demo, or a checkpoint.")
]
Models = Annotated[
    Path | None,
    typer.Option(
        envvar="ATA_MODELS",
        file_okay=False,
        help="ComfyUI's models folder. By default that of the ComfyUI around, or else ./models.",
    ),
]
Library = Annotated[
    Path | None,
    typer.Option(file_okay=False, help="The directions' folder; by default MODELS/ata_directions."),
]
VAE = Annotated[Path | None, typer.Option(help="By default the model's own.")]
TextEncoder = Annotated[
    str | None, typer.Option(help="A folder, a file or a Hugging Face name; found by default.")
]
Scales = Annotated[int | None, typer.Option(help="For a fine-tune: the scales it was trained on.")]
WeightType = Annotated[Weights, typer.Option(help="float8 halves the model's memory.")]
Seed = Annotated[int, typer.Option(min=0, help="Picks the random choices.")]
Out = Annotated[
    Path,
    typer.Option(dir_okay=False, help="A .png, .jpg or .webp file. A name in use gets a number."),
]


def models_folder(given: Path | None) -> Path:
    if given:
        return given.expanduser()
    around = (*Path(__file__).absolute().parents, Path.cwd(), *Path.cwd().parents)
    return (
        next((each for each in around if (each / "folder_paths.py").is_file()), Path()) / "models"
    )


def library_folder(given: Path | None, models: Path | None) -> Path:
    return given.expanduser() if given else models_folder(models) / "ata_directions"


def load(
    model: str,
    models: Path | None,
    vae: Path | None,
    text_encoder: str | None,
    scales: int | None,
    weights: Weights,
) -> Model:
    folder, release = models_folder(models), RELEASES.get(model.lower())
    path = folder / "infinity" / release.file if release else model
    host = Host(default_device(), folder)
    dtype = WEIGHT_TYPES.get(weights.value)
    return loader.load(path, vae, text_encoder, scales, dtype=dtype, host=host)


def readable_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except torch.cuda.OutOfMemoryError as error:
            cure = "Close other programs, or add --weights float8."
            typer.echo(f"Error: the GPU's memory ran out. {cure}", err=True)
            raise typer.Exit(1) from error
        except (ATAError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from error

    return run


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    with tqdm(desc=label, unit="step", disable=None, leave=False) as bar:

        def advance(done: int, total: int, _: object) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


def check_out(out: Path) -> None:
    """Before the work, so that none of it is lost."""
    if out.suffix.lower() not in PICTURE_TYPES:
        raise ATAError(f"{out} names no picture. End it in {', '.join(PICTURE_TYPES)}.")
    out.parent.mkdir(parents=True, exist_ok=True)


def write(batch: Tensor, out: Path) -> None:
    """Never over another file."""
    names = (out if number == 1 else out.with_stem(f"{out.stem} {number}") for number in count(1))
    for picture in batch:
        encoded = io.BytesIO()
        pictures.to_pil(picture).save(encoded, PICTURE_TYPES[out.suffix.lower()], quality=95)
        path = next(name for name in names if not name.exists())
        with path.open("xb") as file:
            file.write(encoded.getvalue())
        typer.echo(f"Wrote {path}")
