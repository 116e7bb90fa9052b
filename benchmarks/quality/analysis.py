"""From scores to figures, each with a bootstrap interval over the source pictures."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .methods import WORD
from .protocol import ATTRIBUTES, LOCAL, STRIP, TINY
from .trials import Scores, Trial

EQUAL_CHANGE = 0.75  # of what the word does; methods are compared there
CURVE = (*STRIP, 2.0, 3.0)
STEP_BACK = 0.02  # of what the word does; 0.25 px of width on the demo model
RESAMPLES = 500


class Sample:
    """Changes are in units of the word's mean change. A figure that does not exist is NaN."""

    def __init__(self, scores: Scores, chosen: np.ndarray | slice = slice(None)) -> None:
        self.scores, self.chosen = scores, chosen

    @cached_property
    def attributes(self) -> list[str]:
        return [a for a in ATTRIBUTES if Trial(WORD, (a,), 1.0) in self.scores]

    @property
    def local(self) -> list[str]:
        return [a for a in self.attributes if a in LOCAL]

    def values(self, method: str, applied: str, strength: float, measure: str) -> np.ndarray:
        row = self.scores.get(Trial(method, tuple(applied.split()), strength))
        return np.array([np.nan]) if row is None else row[measure][self.chosen]

    def change(self, method: str, applied: str, strength: float, of: str) -> np.ndarray:
        unit = self.raw_change(WORD, of)
        # A scorer that does not see even the word gives nothing to compare with.
        return self.values(method, applied, strength, of) / (unit if unit > 0 else np.nan)

    def raw_change(self, method: str, attribute: str) -> float:
        return self.values(method, attribute, 1.0, attribute).mean()

    def reach(self, method: str, attribute: str, strength: float = 1.0) -> float:
        return self.change(method, attribute, strength, attribute).mean()

    def curve(self, method: str, attribute: str, measure: str) -> np.ndarray:
        """[strengths, 2]: mean change, and the mean of `measure`."""
        strengths = (1.0,) if method == WORD else CURVE
        return np.array(
            [
                (
                    self.reach(method, attribute, s),
                    self.values(method, attribute, s, measure).mean(),
                )
                for s in strengths
            ]
        )

    def reached(self, method: str) -> list[str]:
        """The attributes that the method gets to EQUAL_CHANGE at some strength."""
        return [a for a in self.local if self.curve(method, a, a)[:, 0].max() >= EQUAL_CHANGE]

    def at_equal_change(self, method: str, measure: str, beside: str | None = None) -> float:
        """The mean over the attributes that the method, and the one `beside` it, get there."""
        both = [a for a in self.reached(method) if a in self.reached(beside or method)]
        return _mean([self._crossing(method, attribute, measure) for attribute in both])

    def _crossing(self, method: str, attribute: str, measure: str) -> float:
        curve = self.curve(method, attribute, measure)
        if method == WORD:  # It has this one point.
            return curve[0, 1]
        curve = np.vstack([(0, measure == "well formed"), curve])
        past = np.flatnonzero(curve[:, 0] >= EQUAL_CHANGE)[0]
        return float(
            np.interp(EQUAL_CHANGE, curve[past - 1 : past + 1, 0], curve[past - 1 : past + 1, 1])
        )

    def leakage(self, method: str, strength: float) -> float:
        """The mean size of the change in the attributes that were not asked for."""
        pairs = [(a, other) for a in self.local for other in self.attributes if other != a]
        return _mean([np.abs(self.change(method, a, strength, other)).mean() for a, other in pairs])

    def steady_strips(self, method: str, tolerance: float) -> float:
        seen = [a for a in self.attributes if self.raw_change(WORD, a) > 0]
        if method == WORD or not seen:
            return np.nan
        strips = np.array([[self.change(method, a, s, a) for s in STRIP] for a in seen])
        return (np.diff(strips, axis=1, prepend=0) >= -tolerance).all(1).mean()

    def mean(self, method: str, strength: float, measure: str) -> float:
        return _mean([self.values(method, a, strength, measure).mean() for a in self.attributes])

    def jump(self, method: str) -> float:
        return 255 * self.mean(method, TINY, "jump")

    def kept_in_stack(self, method: str) -> float:
        """The least that any slider keeps of its own effect beside another."""
        stacks = [t.attributes for t in self.scores if t.method == method and len(t.attributes) > 1]
        kept = [
            self.change(method, " ".join(stack), 1.0, a).mean() / self.reach(method, a)
            for stack in stacks
            for a in stack
        ]
        return min(kept, default=np.nan)

    def other_subject(self, method: str) -> float:
        """How much the thing that was not named changes, against the named one."""
        return _mean(
            [
                np.abs(self.values(method, a, 1.0, f"other {a}")).mean()
                / np.abs(self.values(method, a, 1.0, a)).mean()
                for a in self.local
            ]
        )


def _mean(values: list[float]) -> float:
    return float(np.mean(values)) if values else np.nan


def estimate(scores: Scores, figure: Callable[[Sample], float]) -> tuple[float, float, float]:
    """The figure and its 95% interval."""
    value = figure(Sample(scores))
    if np.isnan(value):
        return value, value, value
    count = len(next(iter(next(iter(scores.values())).values())))
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    low, high = np.nanpercentile([figure(Sample(scores, chosen)) for chosen in draws], (2.5, 97.5))
    return value, low, high
