"""One picture through Python, ComfyUI and the command."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import ata_engine as ata
from tools.comfy_server import running_server

from ..tables import table
from . import jobs
from .clock import Clock

SIZES = {"7 scales (256 px)": 7, "10 scales (512 px)": 10, "13 scales (1024 px)": 13}
RUNS = 10  # Single runs differ by more than what is looked for.


def through_comfyui(comfyui: Path, base: Path, model: ata.Model, clock: Clock) -> str:
    """`base` holds the models folder. The two take turns, and the best run counts."""
    prompt, rows = model.encode(jobs.SHORT), []
    with running_server(comfyui, base, cpu=not clock.on_gpu) as server:

        def in_a_node(size: str, seed: int) -> float:
            graph = server.graph()
            loader = graph.add(
                "InfinityLoader", model="seeded.pth", vae="seeded_vae.pth", scales=13
            )
            text = graph.add("InfinityTextEncode", model=loader, text=jobs.SHORT)
            drawn = graph.add(
                "InfinitySampler", model=loader, conditioning=text, size=size, seed=seed
            )
            graph.add("PreviewImage", images=drawn)
            return server.run(graph.prompt()).seconds[drawn.node]

        for size, scales in list(SIZES.items())[: 3 if clock.on_gpu else 2]:
            job = partial(ata.generate, model, prompt, scales=scales)
            turns = [(clock.once(job).seconds, in_a_node(size, seed)) for seed in range(RUNS)]
            python, node = map(min, zip(*turns, strict=True))
            rows.append([size, f"{python:.2f}", f"{node:.2f}", f"{node / python - 1:+.1%}"])
    return table(["Size", "Python, s", "The sampler node with previews, s", "Added"], rows)


def through_the_command(files: dict[str, Any], folder: Path, model: ata.Model, clock: Clock) -> str:
    command = [sys.executable, "-m", "ata_engine", "generate", jobs.SHORT, "--draft"]
    command += ["--model", files["path"], "--vae", files["vae"], "--scales", "13"]
    command += ["--models", str(folder / "models"), "--out", str(folder / "drawn.png")]
    whole = clock.once(partial(subprocess.run, command, check=True, capture_output=True))
    python = clock.time(partial(ata.generate, model, model.encode(jobs.SHORT), draft=True))
    return (
        f"`ata generate --draft` takes {whole.seconds:.1f} s from start to file, of which drawing "
        f"is {python.seconds:.1f}; the rest is imports and loading."
    )
