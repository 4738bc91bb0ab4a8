"""What a command costs in time and memory."""

import os
import re
import shlex
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# A row takes no further turn once its runs have lasted this many seconds in all.
LONG_ENOUGH = 15


class Failed(Exception):
    """A row could not be measured."""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float  # of all its processes
    megabytes: float  # the peak of its largest process


def measure(command: list[str], timeout: float) -> Cost:
    """Runs a command once."""
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        limit = threading.Timer(timeout, os.kill, [process.pid, signal.SIGKILL])
        limit.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            limit.cancel()
        seconds = time.perf_counter() - began
        if status:
            errors.seek(0)
            cause = f"took over {timeout:.0f} s" if seconds >= timeout else "failed"
            raise Failed(f"{shlex.join(command)} {cause}\n{errors.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def alternate(trials: list[Callable[[], Cost]], runs: int) -> list[Cost]:
    """Runs the trials in turns, so that a machine whose speed drifts is fair to all.

    Returns for each its median times and its highest peak.
    """
    turns: list[list[Cost]] = []
    while len(turns) < runs and sum(cost.seconds for turn in turns for cost in turn) < LONG_ENOUGH:
        turns.append([trial() for trial in trials])
    return [
        Cost(statistics.median(c.seconds for c in own), statistics.median(c.cpu_seconds for c in own), max(c.megabytes for c in own))
        for own in zip(*turns)
    ]


def read_family(pid: int, name: str) -> Iterator[str]:
    """Yields a file of /proc for a process and its descendants, but for those that end meanwhile."""
    try:
        yield Path(f"/proc/{pid}/{name}").read_text()
        children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    except OSError:
        return
    for child in children:
        yield from read_family(child, name)


def shared_megabytes(pid: int) -> float:
    return sum(int(kb) for text in read_family(pid, "smaps_rollup") for kb in re.findall(r"^Pss: +(\d+)", text, re.M)) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    ticks = sum(int(field) for stat in read_family(pid, "stat") for field in stat.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")
