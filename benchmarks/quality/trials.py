"""Runs every method on the same source pictures, and scores what comes out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch import Tensor
from tqdm import tqdm

import ata_engine as ata

from .methods import WORD, Job, Methods
from .protocol import LOCAL, STACKS, STRENGTHS, TINY, Case, Split
from .scorers import Scorer


class Trial(NamedTuple):
    method: str
    attributes: tuple[str, ...]
    strength: float


# Each measure has a value per source picture, in the same order in every trial.
Scores = dict[Trial, dict[str, np.ndarray]]


@dataclass
class Results:
    singles: Scores = field(default_factory=dict)
    pairs: Scores = field(default_factory=dict)
    examples: dict[Trial, Tensor] = field(default_factory=dict)  # the first picture of each
    first_source: Tensor | None = None


def _single_trials(methods: Sequence[str], attributes: Sequence[str]) -> Iterator[Trial]:
    for method in methods:
        strengths = (1.0,) if method == WORD else (TINY, *STRENGTHS)
        yield from (Trial(method, (a,), strength) for a in attributes for strength in strengths)
        if method != WORD:
            yield from (Trial(method, both, 1.0) for both in STACKS if set(both) <= set(attributes))


def _amounts(scorer: Scorer, case: Case, pictures: Tensor) -> dict[str, Tensor]:
    amounts = scorer.amounts(pictures, case.subject)
    if case.other:
        amounts |= {f"other {k}": v for k, v in scorer.amounts(pictures, case.other).items()}
    return amounts


def run(
    methods: Methods,
    scorer: Scorer,
    split: Split,
    seeds: int,
    names: Sequence[str],
    attributes: Sequence[str],
) -> Results:
    model, results = methods.model, Results()

    def score(cases: Sequence[Case], trials: list[Trial]) -> Scores:
        rows: dict[Trial, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for index, case in enumerate(cases):
            plain, seed = model.encode(case.prompt), split.first_seed + index * seeds
            sources = ata.generate(model, plain, seed, seeds)
            before = _amounts(scorer, case, sources)
            for trial in tqdm(trials, case.prompt, disable=None):
                pictures = methods.all[trial.method](Job(case, plain, sources, seed, *trial[1:]))
                scores = {k: v - before[k] for k, v in _amounts(scorer, case, pictures).items()}
                if not case.other:
                    scores |= {f"drift {k}": v for k, v in scorer.drift(sources, pictures).items()}
                    scores["well formed"] = scorer.well_formed(pictures, case.subject).float()
                    scores["jump"] = (pictures - sources).abs().amax((1, 2, 3))
                    results.examples.setdefault(trial, pictures[:1].clone())
                for name, values in scores.items():
                    rows[trial][name] += values.tolist()
            if results.first_source is None:
                results.first_source = sources[:1]
        return {trial: {k: np.array(v) for k, v in row.items()} for trial, row in rows.items()}

    results.singles = score(split.singles, list(_single_trials(names, attributes)))
    local = [attribute for attribute in attributes if attribute in LOCAL]
    results.pairs = score(split.pairs, [Trial(name, (a,), 1.0) for name in names for a in local])
    return results
