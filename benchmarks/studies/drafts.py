"""How far a draft lies from the finished picture."""

import torch
from torch import Tensor

import ata_engine as ata
from ata_engine.demo.measure import measure

from ..quality.protocol import SPLITS
from ..tables import table
from .bench import Bench


def _row(name: str, drafts: Tensor, finals: Tensor) -> list[str]:
    psnr = -10 * (drafts - finals).square().mean((1, 2, 3)).log10().mean()
    draft, final = measure(drafts), measure(finals)
    errors = [
        (getattr(draft, k) - getattr(final, k)).abs().mean() for k in ("x", "width", "height")
    ]
    fur = draft.fur.mean() / final.fur.mean()
    return [name, f"{psnr:.1f}", *(f"{error:.1f}" for error in errors), f"{fur:.0%}"]


def losses(bench: Bench) -> str:
    model, cases, rows = bench.model, SPLITS["report"].singles[:4], []
    finals = torch.cat([bench.drawn(case.prompt) for case in cases])
    drafts = torch.cat([bench.draw(model.encode(case.prompt), draft=True) for case in cases])
    others = torch.cat([bench.drawn(case.prompt).roll(1, 0) for case in cases])
    rows += [_row("Another seed, for scale", others, finals), _row("Sampler", drafts, finals)]
    for attribute in ("fat", "furry"):
        jobs = [
            (bench.drawn(c.prompt), bench.slid(c, attribute, bench.learned(attribute, 0)))
            for c in cases
        ]
        drafts, finals = (
            torch.cat([ata.edit(model, *job, draft=draft) for job in jobs])
            for draft in (True, False)
        )
        rows.append(_row(f'Editor, "{attribute}"', drafts, finals))
    header = [
        "Draft of",
        "PSNR, dB",
        "Position, px",
        "Width, px",
        "Height, px",
        "Fine contrast kept",
    ]
    return table(header, rows)
