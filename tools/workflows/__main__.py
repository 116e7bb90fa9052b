import json
from pathlib import Path
from urllib.request import urlopen

import typer

from .examples import workflows
from .thumbnails import write_thumbnails

FOLDER = Path(__file__).parents[2] / "example_workflows"


def main(address: str) -> None:
    """Writes the example workflows. ADDRESS is a running ComfyUI that has this pack."""
    with urlopen(f"{address}/object_info") as response:
        object_info = json.load(response)
    for name, workflow in workflows(object_info).items():
        (FOLDER / f"{name}.json").write_text(json.dumps(workflow, indent=1) + "\n")
    write_thumbnails(FOLDER)


if __name__ == "__main__":
    typer.run(main)
