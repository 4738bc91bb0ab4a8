"""The rows of the second table: ratios, and figures that take more than one command."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .distance import LOOPBACK, far_from, free_port
from .inputs import ALONE, Inputs
from .measure import Cost, Failed, alternate, cpu_seconds, measure, shared_megabytes
from .program import Program


@dataclass
class Setting:
    """What a figure is measured with."""

    program: Program
    inputs: Inputs
    runs: int

    def costs(self, *runs: list[str]) -> list[Cost]:
        return alternate([partial(self.program.cost, "run", *args) for args in runs], self.runs)


def compare(first: Cost, second: Cost) -> str:
    times = f"{second.seconds / first.seconds:.2f} times: {first.seconds:.2f} and {second.seconds:.2f} s"
    return f"{times}; {first.megabytes:.0f} and {second.megabytes:.0f} MB"


def growth(scenario: Callable[[Inputs, int], list[str]], small: int, large: int, *more: str) -> Callable[[Setting], str]:
    """Compares two sizes of a scenario in one process."""
    return lambda s: compare(*s.costs(*([*scenario(s.inputs, size), *more, *ALONE] for size in (small, large))))


def processes(count: int, sites: int, jobs: int, every: str, one_core: bool = False) -> Callable[[Setting], str]:
    """Compares some processes with one, which may be kept to one core. Both write a trace, and must give the same."""
    def figure(s: Setting) -> str:
        run = ["run", *s.inputs.local_jobs(sites, jobs, every), "--no-report", "--processes"]
        digests = set()

        def trial(count: int) -> Cost:
            pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if one_core and count == 1 else []
            cost = measure(pinned + s.program.writing(*run, str(count)), s.program.timeout)
            digests.add(s.program.result("summary.json")["digest"])
            return cost

        costs = alternate([partial(trial, 1), partial(trial, count)], s.runs)
        if len(digests) > 1:
            raise Failed(f"{count} processes and one give different digests")
        return compare(*costs)
    return figure


def rounds_of(program: Program) -> str:
    rounds = program.result("runtime.json").get("rounds")
    return f"{rounds:,} rounds" if rounds else "its rounds are not counted"


def rounds(s: Setting) -> str:
    s.program.cost("run", *s.inputs.grid5000(), "--no-report")
    return rounds_of(s.program)


def distant_host(s: Setting) -> str:
    """The clock is beside its bus, and the host reaches that through a proxy."""
    program, port = s.program, free_port()
    with tempfile.TemporaryDirectory() as folder, far_from(port, round_trip=0.010) as far_port:
        def bus(token: str, advertised: int) -> list[str]:
            return ["bus", "--dir", folder, "--listen", f"{LOOPBACK}:{port}", "--advertise", f"{LOOPBACK}:{advertised}",
                    "--write-token", token]

        # A bus writes one token each time that it starts, and the earlier ones stay valid.
        near, far = f"{folder}/near.token", f"{folder}/far.token"
        with program.background(*bus(far, far_port)):
            program.wait_for("", "bus", "--check", far)
        with program.background(*bus(near, port)):
            program.wait_for("", "bus", "--check", near)
            with program.background("host", "--join", f"@{far}"):
                cost = program.cost("run", *s.inputs.grid5000(), "--bus", f"@{near}", "--remote", "*")
    return f"{cost.seconds:.1f} s, {rounds_of(program)}"


def pace(s: Setting) -> str:
    program, scenario = s.program, s.inputs.grid5000()
    paced = []

    def trial() -> Cost:
        cost = program.cost("run", *scenario, "--speed", "100000")
        paced.append(program.result("runtime.json"))
        return cost

    alternate([trial], s.runs)
    # Reading memory maps slows a run down, so it gets one of its own.
    memory = 0.0
    with subprocess.Popen(["timeout", str(program.timeout), *program.writing("run", *scenario)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            memory = max(memory, shared_megabytes(process.pid))
            time.sleep(0.2)
    if process.returncode:
        raise Failed(f"gridstage run {' '.join(scenario)} exited with {process.returncode}")
    startup, lag = statistics.median(run["startup_seconds"] for run in paced), max(run["max_lag_seconds"] for run in paced)
    return f"up in {startup:.2f} s; at most {lag:.2f} s late at 100,000x; {memory:.0f} MB"


def trace_size(s: Setting) -> str:
    s.program.cost("run", *s.inputs.kth(), "--processes", "1", "--no-report")
    return f"{(s.program.out / 'trace.gst').stat().st_size / s.program.result('summary.json')['jobs']:.0f} bytes a job"


def idle(s: Setting) -> str:
    seconds = s.inputs.scaled(30)
    with s.program.standing_grid() as (_, pid):
        time.sleep(5)  # until its processes have started
        before = cpu_seconds(pid)
        time.sleep(seconds)
        return f"{(cpu_seconds(pid) - before) / seconds:.1%} of a core"


def real_jobs(s: Setting) -> str:
    program, jobs = s.program, s.inputs.scaled(2000)
    lines = s.inputs.write(".txt", "".join(f"{i}\n" for i in range(jobs)))
    with tempfile.TemporaryDirectory() as folder, program.standing_grid() as (grid, _), ExitStack() as workers:
        token = Path(folder, "token")
        token.write_bytes(subprocess.check_output(program.command("token", "--grid", grid, "--site", "lab"), timeout=program.timeout))
        for name in "ab":
            workers.enter_context(program.background("worker", "--join", f"@{token}", "--slots", "1", "--work-dir", f"{folder}/{name}"))
        program.wait_for(r"^lab\b.* 2 ", "sites", "--grid", grid)
        names = (f"run{i}" for i in range(s.runs))
        submit = program.command("submit", "--grid", grid, "--wait", "--each", lines)
        xargs, ours = alternate([
            lambda: measure(["xargs", "-a", lines, "-P2", "-n1", "true"], program.timeout),
            lambda: measure([*submit, "--name", next(names), "--", "true"], program.timeout),
        ], s.runs)
    return f"{jobs / ours.seconds:.0f} a second, {xargs.seconds / ours.seconds:.2f} of the rate of xargs"


def squeue(s: Setting) -> str:
    program, jobs = s.program, s.inputs.scaled(10_000)
    running = 100  # at most
    mix = [{"nodes": 1, "max_nodes": 8, "runtime": "2h", "walltime": "3h", "spread": 8}]
    with program.standing_grid("slurm") as (grid, _):
        measure(program.command("inject", "--grid", grid, json.dumps({"generate": {"jobs": jobs + running, "mix": mix}})), program.timeout)
        command = [f"{grid}/bin/squeue"]
        program.wait_until(lambda printed: len(printed.splitlines()) >= jobs, [*command, "--noheader", "--states", "PD"])
        cost, = alternate([partial(measure, command, program.timeout)], 5 * s.runs)
    return f"{1000 * cost.seconds:.0f} ms"


def resizing(inputs: Inputs, nodes: int) -> list[str]:
    return inputs.malleable(40, nodes, nodes)


@dataclass
class Figure:
    name: str
    title: str
    target: str
    measure: Callable[[Setting], str]
    slow: bool = False


FIGURES = [
    Figure("eight", "200 sites, 100,000 jobs: one process, then 8", "2 times", processes(8, 200, 100_000, "2s")),
    Figure("two", "40 sites with deep queues: one process on one core, then 2", "0.75 times", processes(2, 40, 40_000, "1s", True)),
    Figure("rounds", "`grid5000`, defaults", "", rounds),
    Figure("grow-log", "A log of 100,000 jobs, then of a million", "12 times, and the same memory",
           growth(Inputs.steady_log, 10**5, 10**6)),
    Figure("grow-depth", "2,000 jobs at once with `batch.depth=500`, then 20,000", "15 times",
           growth(Inputs.deep_queue, 2000, 20_000, "--set", "batch.depth=500")),
    Figure("grow-easy", "10,000 jobs at once under EASY, then 100,000", "15 times",
           growth(Inputs.deep_queue, 10_000, 100_000, "--policy", "easy")),
    Figure("grow-order", "Those jobs with `batch.order=shortest-first`", "15 times",
           growth(Inputs.deep_queue, 10_000, 100_000, "--policy", "easy", "--set", "batch.order=shortest-first")),
    Figure("grow-koala", "2,000 jobs in KOALA's queue, then 20,000", "15 times", growth(Inputs.koala_queue, 2000, 20_000)),
    Figure("grow-transfers", "5,000 transfers at once, then 50,000", "15 times", growth(Inputs.transfers, 5000, 50_000)),
    Figure("grow-reserve", "`reserve: nodes` on 10,000 nodes, then on 100 million", "the same",
           growth(Inputs.reserved_nodes, 10**4, 10**8)),
    Figure("grow-resize", "Resizing on 10,000 nodes, then on 100 million", "the same", growth(resizing, 10**4, 10**8)),
    Figure("many-sites", "10,000 sites, 100,000 jobs: one process, then 8", "one digest", processes(8, 10_000, 100_000, "100ms")),
    Figure("pace", "The 40 sites, a process per actor", "1 Y; 1 s; 500 MB", pace),
    Figure("trace", "The trace of KTH", "150 bytes", trace_size),
    Figure("real", "`true` on two workers", "0.1 of xargs", real_jobs),
    Figure("squeue", "The stand-in's `squeue` with 10,000 jobs queued", "100 ms", squeue),
    Figure("idle", "An idle standing grid", "2%", idle),
    Figure("distant", "`grid5000` on a host that is 5 ms away, each way", "", distant_host, slow=True),
]
