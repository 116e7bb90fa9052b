"""The `ata` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from .demo.showcase import fat_chair_sheet
from .errors import ATAError
from .loader import load
from .pictures import to_pil
from .progress import Progress

app = typer.Typer(no_args_is_help=True, add_completion=False)


@app.callback()
def main() -> None:
    """Attribute sliders for the Infinity text-to-image model."""


@contextmanager
def _readable_errors() -> Iterator[None]:
    try:
        yield
    except (ATAError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error


@contextmanager
def _progress_bar(label: str) -> Iterator[Progress]:
    with tqdm(desc=label, unit="step", disable=None) as bar:

        def advance(done: int, total: int, _: object) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


@app.command()
def demo(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The PNG file to write.")] = Path(
        "ata-demo.png"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Picks the chairs.")] = 0,
) -> None:
    """Learn "fat" from one cat with the demo model, and draw chairs at rising strength.

    The first run downloads the text encoder google/flan-t5-small, 310 MB.
    """
    if out.suffix.lower() != ".png":
        raise typer.BadParameter(f"{out} must end in .png.", param_hint="--out")
    with _readable_errors():
        out.parent.mkdir(parents=True, exist_ok=True)
        model = load("demo")
        with _progress_bar('Learning "fat"') as progress:
            sheet = fat_chair_sheet(model, seed, progress)
        to_pil(sheet[0]).save(out)
    typer.echo(f"Wrote {out}")
