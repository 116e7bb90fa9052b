"""Times a job and watches its memory, on a GPU or a CPU."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

import psutil
import torch

Job = Callable[[], object]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak: float  # GB: of the GPU's allocator, or else of the whole process


@contextmanager
def process_memory() -> Iterator[list[int]]:
    """Samples of this process's resident bytes."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


class Clock:
    """On a GPU it warms up and takes the median of five. A CPU is slow and steady, so runs once."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.on_gpu = device, device.type == "cuda"

    def now(self) -> float:
        if self.on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter()

    def once(self, job: Job) -> Timing:
        if self.on_gpu:
            torch.cuda.reset_peak_memory_stats()
        with process_memory() as samples:
            began = self.now()
            job()
            seconds = self.now() - began
        return Timing(
            seconds, (torch.cuda.max_memory_allocated() if self.on_gpu else max(samples)) / 1e9
        )

    def time(self, job: Job) -> Timing:
        timings = [self.once(job) for _ in range(6)][1:] if self.on_gpu else [self.once(job)]
        return Timing(median(t.seconds for t in timings), max(t.peak for t in timings))

    def matrix_rate(self, dtype: torch.dtype) -> float:
        """Operations a second, in the best of a few large products."""
        side = 8192 if self.on_gpu else 2048
        matrix = torch.randn(side, side, device=self.device).to(dtype)
        return 2 * side**3 / min(self.once(lambda: matrix @ matrix.T).seconds for _ in range(5))
