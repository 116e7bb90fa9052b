"""Commands for the first run."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from .. import checkup
from ..checkup.machine import describe
from ..demo.showcase import fat_chair_sheet
from ..errors import ATAError
from ..infinity.precision import default_device
from . import shared


def demo(
    out: shared.Out = Path("ata-demo.png"), seed: shared.Seed = 0, models: shared.Models = None
) -> None:
    """Learn "fat" from one cat with the demo model, and draw chairs at rising strength.

    The first run downloads the text encoder google/flan-t5-small, 310 MB.
    """
    shared.check_out(out)
    model = shared.load("demo", models, None, None, None, shared.Weights.auto)
    with shared.progress_bar('Learning "fat"') as progress:
        sheet = fat_chair_sheet(model, seed, progress)
    shared.write(sheet, out)


def download(
    model: Annotated[str, typer.Argument(help="2b, 125m, 8b, 8b-512 or demo.")],
    models: shared.Models = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only state the sizes.")] = False,
) -> None:
    """Fetch a model with its VAE and text encoder. Run it again to go on after an interruption."""
    from .. import downloads  # The hub's client takes a while to import.

    folder = shared.models_folder(models).absolute()
    files = downloads.files_for(model.lower(), folder)
    for file in files:
        typer.echo(f"{file.size / 1e6:9,.0f} MB  {file.target}{'  (there)' * file.is_there}")
    typer.echo(f"{sum(file.missing for file in files) / 1e6:9,.0f} MB  to fetch")
    if dry_run:
        return
    downloads.check_room(files, folder)
    for file in files:
        downloads.fetch(file)
    typer.echo(f"Done. To test it: ata check --model {model.lower()}")


def check(
    model: shared.ModelName = "2b",
    models: shared.Models = None,
    vae: shared.VAE = None,
    text_encoder: shared.TextEncoder = None,
    scales: shared.Scales = None,
    weights: shared.WeightType = shared.Weights.auto,
) -> None:
    """Test an installation, and print a report to paste into a bug report."""
    typer.echo("\n".join(describe(default_device())))
    try:
        loaded = shared.load(model, models, vae, text_encoder, scales, weights)
    except ATAError as error:
        typer.echo(f"FAIL  {error}".replace(str(Path.home()), "~"))
        raise typer.Exit(1) from error
    types = f"{weights.value} weights, {loaded.transformer.products} products"
    typer.echo(f"{loaded.name} ({loaded.fingerprint}), {loaded.scales} scales, {types}")
    sound = True
    for finding in checkup.examine(loaded):
        typer.echo(f"{'ok  ' if finding.passed else 'FAIL'}  {finding.text}")
        sound &= finding.passed
    if loaded.device.type == "cuda":
        typer.echo(f"Peak GPU memory: {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")
    typer.echo("The installation is sound." if sound else "The installation is not sound.")
    raise typer.Exit(0 if sound else 1)
