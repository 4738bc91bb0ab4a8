"""A gridstage binary that is being measured."""

import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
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
    def standing_grid(self) -> Iterator[tuple[str, int]]:
        """Yields the folder and the process id of a grid that is up."""
        with tempfile.TemporaryDirectory() as grid, self.background("up", "--dir", grid) as pid:
            self.wait_for("", "status", "--grid", grid)
            yield grid, pid

    def wait_for(self, pattern: str, *args: str) -> None:
        """Repeats a command until it succeeds and prints the pattern."""
        deadline = time.monotonic() + min(self.timeout, 60)
        while time.monotonic() < deadline:
            answer = subprocess.run(self.command(*args), capture_output=True, text=True, timeout=self.timeout)
            if answer.returncode == 0 and re.search(pattern, answer.stdout, re.M):
                return
            time.sleep(0.1)
        raise Failed(f"gridstage {' '.join(args)} never printed {pattern!r}")
