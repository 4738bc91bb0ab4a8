"""A gridstage binary that is being measured."""

import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .measure import Cost, Failed, measure


@dataclass
class Program:
    binary: Path
    out: Path  # where its results go
    timeout: float  # of each command, in seconds

    def command(self, *args: str) -> list[str]:
        return [str(self.binary), *args]

    def writing(self, *args: str) -> list[str]:
        """Clears the results, since a run and a sweep refuse each other's folders, and returns a command that writes them."""
        shutil.rmtree(self.out, ignore_errors=True)
        return self.command(*args, "--out", str(self.out))

    def cost(self, *args: str) -> Cost:
        """Measures a run or a sweep once."""
        return measure(self.writing(*args), self.timeout)

    def result(self, file: str) -> Any:
        """Returns a JSON file of the latest run."""
        return json.loads((self.out / file).read_text())

    @contextmanager
    def background(self, *args: str) -> Iterator[int]:
        """Yields the id of a process that runs meanwhile."""
        process = subprocess.Popen(self.command(*args), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            yield process.pid
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    @contextmanager
    def standing_grid(self, *kind: str) -> Iterator[tuple[str, int]]:
        """Yields the folder and the process id of a grid that is up. Its kind may be slurm."""
        with tempfile.TemporaryDirectory() as grid, self.background(*kind, "up", "--dir", grid) as pid:
            self.wait_for("", "status", "--grid", grid)
            yield grid, pid

    def wait_for(self, pattern: str, *args: str) -> None:
        """Repeats one of its commands until that succeeds and prints the pattern."""
        self.wait_until(lambda printed: re.search(pattern, printed, re.M) is not None, self.command(*args))

    def wait_until(self, ready: Callable[[str], bool], command: list[str]) -> None:
        deadline = time.monotonic() + min(self.timeout, 60)
        while time.monotonic() < deadline:
            answer = subprocess.run(command, capture_output=True, text=True, timeout=self.timeout)
            if answer.returncode == 0 and ready(answer.stdout):
                return
            time.sleep(0.1)
        raise Failed(f"{' '.join(command)} never printed what was expected")
