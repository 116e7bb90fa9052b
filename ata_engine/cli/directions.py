"""Commands for the library."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .. import library as shelf
from ..directions import Direction
from ..errors import ATAError
from ..learning import lists
from ..model import Model
from . import shared


def learn(
    what: Annotated[
        str,
        typer.Argument(
            help='A .toml list, "starter", or with --general the name of one direction.'
        ),
    ],
    general: Annotated[str, typer.Option(help="A prompt without the attribute.")] = "",
    specific: Annotated[str, typer.Option(help="The same prompt with it.")] = "",
    subject: Annotated[
        str, typer.Option(help="In place of --specific: learn this very thing of the picture.")
    ] = "",
    picture: Annotated[
        list[Path] | None,
        typer.Option(help="A reference; repeat it for several. With none, the words are learned."),
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(help="A picture that is white where to learn.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="For pictures. By default until it has converged.")
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="For pictures: the paper's slow recipe.")
    ] = False,
    seed: shared.Seed = 0,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace other directions of the same names.")
    ] = False,
    model: shared.ModelName = "2b",
    models: shared.Models = None,
    library: shared.Library = None,
    vae: shared.VAE = None,
    text_encoder: shared.TextEncoder = None,
    scales: shared.Scales = None,
    weights: shared.WeightType = shared.Weights.auto,
) -> None:
    """Learn one direction, or a whole list. Run it again to go on after an interruption.

    Example: ata learn fat --picture cat.jpg --general "A cat." --specific "A fat cat."
    """
    if general or specific or subject or picture or mask:
        entries = [lists.Entry(what, general, specific, subject, tuple(picture or ()), mask)]
        entries[0].check()
    else:
        entries = lists.read(lists.BUNDLED.get(what, Path(what)))
    folder = shared.library_folder(library, models)
    loaded = shared.load(model, models, vae, text_encoder, scales, weights)
    options = {"seed": seed, "steps": steps, "recipe": "paper" if paper else "fast"}
    failed = 0
    for number, entry in enumerate(entries, 1):
        label = f"{number}/{len(entries)} {entry.name}"
        try:
            typer.echo(f"{label}: {_learn(entry, loaded, folder, options, overwrite, label)}")
        except ATAError as error:  # One weak word must not cost the rest of a long list.
            typer.echo(f"{label}: {error}", err=True)
            failed += 1
    if failed:
        raise ATAError(f"{failed} of {len(entries)} were not learned; the reasons are above.")


def _learn(
    entry: lists.Entry,
    model: Model,
    folder: Path,
    options: dict[str, Any],
    overwrite: bool,
    label: str,
) -> str:
    path = shelf.path_for(folder, entry.name)
    if entry.is_done(path, model, options):
        return "done already"
    if path.exists() and not overwrite:
        raise ATAError(f"{path} holds another direction. Choose another name, or add --overwrite.")
    with shared.progress_bar(label) as progress:
        direction = entry.learn(model, options, progress)
    direction.save(path, overwrite)
    return f"saved as {path} after {direction.settings['steps']} steps"


def list_directions(
    name: Annotated[str | None, typer.Argument(help="Show this one's whole card.")] = None,
    models: shared.Models = None,
    library: shared.Library = None,
) -> None:
    """Show the library."""
    folder = shared.library_folder(library, models)
    if name:
        typer.echo(shelf.find(folder, name))
        return
    files = shelf.listing(folder)
    width = max(map(len, files), default=0)
    typer.echo("\n".join(f"{each:{width}}  {_summary(file)}" for each, file in files.items()))


def _summary(file: Path) -> str:
    try:
        direction = Direction.load(file)
    except (ATAError, OSError) as error:
        return f"unreadable: {error}"
    return f'{direction.kind:9}  {direction.model_name}  "{direction.specific_prompt}"'
