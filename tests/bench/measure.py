"""Runs commands, and takes their time and memory."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Word = str | Path


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s"

    @property
    def memory(self) -> str:
        return f"{self.peak_bytes / 1e6:,.0f} MB"


def run(*command: Word, status: int = 0) -> Cost:
    """A command that ends in another status did other work, so its time would mean nothing."""
    # Files that an earlier command left unwritten would be charged to this one.
    os.sync()
    start = time.perf_counter()
    # GNU time is the parent, because a child of Python starts with Python's peak memory.
    done = subprocess.run(["time", "--format=%M", *command], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode != status:
        words = " ".join(map(str, command))
        sys.exit(f"{words}: exit status {done.returncode}\n{done.stdout}{done.stderr}")
    return Cost(seconds, int(done.stderr.split()[-1]) * 1024, done.stdout)


def medians(rounds: int, *jobs: Callable[[], Cost]) -> list[Cost]:
    """The jobs take turns, so that a slow spell of the machine falls on all of them."""
    table = [[job() for job in jobs] for _ in range(rounds)]
    return [statistics.median_low(column) for column in zip(*table)]
