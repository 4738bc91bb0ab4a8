"""The scenarios and logs of the rows. Each method returns the arguments that name one to gridstage."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
ALONE = ["--processes", "1", "--no-trace", "--no-report"]

Json = dict[str, Any]

# MIXED is a job of 1 to 16 nodes that runs for 10 to 80 minutes.
MIXED: Json = {"nodes": 1, "max_nodes": 16, "runtime": "10m", "walltime": "20m", "spread": 8}


def sites(count: int, nodes: int) -> Json:
    return {"sites": [{"name": f"s{i}", "nodes": nodes} for i in range(count)]}


@dataclass
class Inputs:
    folder: Path
    scale: float  # multiplies the amount of work

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def limit(self, jobs: int) -> list[str]:
        """Cuts a workload of so many jobs to scale."""
        return ["--limit", str(self.scaled(jobs))] if self.scale < 1 else []

    def write(self, suffix: str, text: str) -> str:
        with tempfile.NamedTemporaryFile("w", prefix="bench", suffix=suffix, dir=self.folder, delete=False) as file:
            file.write(text)
        return file.name

    def generated(self, platform: Json, to: str, jobs: int, every: str, mix: list[Json], **keys: Any) -> list[str]:
        workload = {"generate": {"jobs": self.scaled(jobs), "every": every, "mix": [{"to": to, **job} for job in mix]}}
        return [self.write(".yaml", json.dumps({"platform": platform, "workloads": [workload], **keys}))]

    def grid5000(self) -> list[str]:
        return ["grid5000", *self.limit(3000)]

    def tasks(self) -> list[str]:
        """The 60,000 tasks that SimGrid runs too."""
        iterations = f"classify.iterations={self.scaled(10)}"
        return ["variability", "--set", "classify.goal=c1", "--set", "classify.method=baseline", "--set", iterations]

    def table_iii(self) -> list[str]:
        return ["variability", "--set", f"classify.iterations={self.scaled(100)}", "--repeat", "3",
                "--vary", "classify.goal=c1,c2,c3", "--vary", "pick=2,5,10,20,40",
                "--vary", "classify.alpha=0.1,0.3,0.5,0.7,0.9", "--vary", "classify.rho=0.0001,0.001,0.01,0.1,0.5"]

    def log(self, name: str, jobs: int) -> list[str]:
        return ["--workload", str(DATA / "swf" / f"{name}.swf.gz"), *self.limit(jobs)]

    def kth(self) -> list[str]:
        return self.log("KTH-SP2", 28_481)

    def steady_log(self, jobs: int) -> list[str]:
        """A sorted log that keeps 100 nodes at about 70% load."""
        path = self.folder / f"steady-{jobs}.swf"
        with path.open("w") as file:
            for i in range(1, self.scaled(jobs) + 1):
                nodes, runtime = 1 + i * 7 % 16, 60 + i * 7919 % 880
                file.write(f"{i} {60 * i} -1 {runtime} {nodes} -1 -1 {nodes} {2 * runtime} -1 1 -1 -1 -1 -1 -1 -1 -1\n")
        return ["--workload", str(path), "--nodes", "100"]

    def slurm_week(self) -> list[str]:
        week = DATA / "slurm" / "ub-hpc"
        return ["--platform", str(week / "slurm.conf"), "--accounts", str(week / "accounts.cfg"), "--accounts", str(week / "qos.txt"),
                "--workload", str(week / "week.sacct.gz"), *self.limit(19_579)]

    def local_jobs(self, count: int, jobs: int, every: str) -> list[str]:
        """Sites of 32 nodes, each with its own users."""
        return self.generated(sites(count, 32), "local", jobs, every, [MIXED])

    def million(self, to: str) -> list[str]:
        return self.generated(sites(1000, 32), to, 10**6, "1s", [MIXED | {"spread": 16}])

    def deep_queue(self, jobs: int) -> list[str]:
        """Jobs of mixed widths that come at once to one site."""
        return self.generated(sites(1, 128), "local", jobs, "0s", [MIXED | {"max_nodes": 64}])

    def flood(self, jobs: int) -> list[str]:
        """Jobs that come at once to the metascheduler."""
        return self.generated(sites(10, 128), "meta", jobs, "0s", [MIXED])

    def malleable(self, jobs: int, nodes: int, most: int) -> list[str]:
        """Jobs that all run at once on one site, and can each use up to most nodes."""
        return self.generated(sites(1, nodes), "koala", jobs, "0s", [{"runtime": "1h", "spread": 8, "malleable": {"min": 1, "max": most}}])

    def koala_queue(self, jobs: int) -> list[str]:
        """Plain and co-allocated jobs that come at once to KOALA."""
        parts = [{"nodes": 12}] * 3, [{"nodes": 8, "site": "s0"}, {"nodes": 4}]
        coallocated = [{"components": components, "runtime": "10m", "spread": 8, "share": 0.2} for components in parts]
        return self.generated(sites(10, 32), "koala", jobs, "0s", [MIXED, *coallocated])

    def transfers(self, jobs: int) -> list[str]:
        """Jobs that all fetch an input file at the same time."""
        files = [{"name": f"f{i}", "size": f"{i + 1}GB", "replicas": [f"s{i}"]} for i in range(3)]
        mix = [{"runtime": "1h", "spread": 8, "inputs": [file["name"]]} for file in files]
        return self.generated(sites(10, self.scaled(jobs // 10)), "koala", jobs, "10ms", mix, files=files, batch={"policy": "fcfs"})

    def reserved_nodes(self, nodes: int) -> list[str]:
        """Wide jobs that queue at one site, where reservations name their nodes."""
        mix = [MIXED | {"nodes": nodes // 64, "max_nodes": nodes // 2}]
        return self.generated(sites(1, nodes), "local", 200, "0s", mix, batch={"reserve": "nodes"})

    def classified(self, count: int) -> list[str]:
        """Sites in domains of ten, which the first paper's method classifies."""
        platform = {"sites": [{"name": f"s{i}", "nodes": 8, "domain": f"d{i // 10}"} for i in range(max(2, self.scaled(count)))]}
        classify = {"goal": "c1", "method": "paper", "alpha": 0.9, "rho": 0.5, "iterations": 3, "tasks": 150, "task": {"flop": "1000G"}}
        return [self.write(".yaml", json.dumps({"platform": platform, "classify": classify}))]
