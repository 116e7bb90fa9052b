"""The token grids that a picture is drawn on, from 1 x 1 to its full size."""

import json
import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from ..errors import ATAError

Grid = tuple[int, int]  # height, width
Window = tuple[range, range]  # some rows and columns of a grid

GRIDS: dict[float, tuple[Grid, ...]] = {
    float(ratio): tuple((height, width) for height, width in grids)
    for ratio, grids in json.loads(Path(__file__).with_name("scales.json").read_bytes()).items()
}
MAX_SCALES = 13
DRAFT_SHARE = 0.3


@dataclass(frozen=True)
class Schedule:
    """The first `count` grids of one of Infinity's 15 height/width ratios."""

    ratio: float
    count: int

    @classmethod
    def nearest(cls, ratio: float, count: int) -> "Schedule":
        if not 0 < ratio < math.inf:
            raise ATAError(f"The ratio is height over width and must be above 0, not {ratio}.")
        check_scale_count(count)
        return cls(min(GRIDS, key=lambda known: abs(math.log(known / ratio))), count)

    @property
    def grids(self) -> tuple[Grid, ...]:
        return GRIDS[self.ratio][: self.count]

    @property
    def lengths(self) -> list[int]:
        """Tokens per scale."""
        return [height * width for height, width in self.grids]

    @property
    def windows(self) -> tuple[Window, ...]:
        """Every grid, whole."""
        return tuple((range(height), range(width)) for height, width in self.grids)

    @property
    def draft_count(self) -> int:
        """The scales that hold about the first quarter of the tokens: 10 of 13."""
        drawn = list(accumulate(self.lengths))
        return max(1, bisect_right(drawn, DRAFT_SHARE * drawn[-1]))

    @property
    def position_grid(self) -> Grid:
        """Positions are measured on the 13th grid, also when fewer scales are drawn."""
        return GRIDS[self.ratio][-1]


def check_scale_count(count: int) -> None:
    if not 1 <= count <= MAX_SCALES:
        raise ATAError(f"Infinity draws 1 to {MAX_SCALES} scales, not {count}.")
