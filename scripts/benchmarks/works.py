"""The rows of the first table: whole commands, which are timed against SimGrid."""

from collections.abc import Callable
from dataclasses import dataclass

from .inputs import ALONE, Inputs


@dataclass
class Work:
    name: str
    title: str
    args: Callable[[Inputs], list[str]]
    most_y: float | None = None
    most_megabytes: float | None = None
    slow: bool = False
    command: str = "run"


WORKS = [
    Work("tasks-alone", "60,000 tasks, one process", lambda i: i.tasks() + ALONE, 0.33),
    Work("tasks", "60,000 tasks, defaults", lambda i: i.tasks(), 3.5),
    Work("grid5000", "`grid5000`, defaults", lambda i: i.grid5000(), 4),
    Work("kth-alone", "KTH, one process", lambda i: i.kth() + ALONE, 0.5),
    Work("kth", "KTH, defaults", lambda i: i.kth(), 9),
    Work("sdsc-alone", "SDSC-BLUE, one process", lambda i: i.log("SDSC-BLUE-2000-4.2-cln", 232_536) + ALONE, 4),
    Work("curie-alone", "CEA-Curie, one process", lambda i: i.log("CEA-Curie-2011-2.1-cln", 295_540) + ALONE, 10, 400),
    Work("slurm-week", "A production week under `slurm`, one process", lambda i: i.slurm_week() + ALONE, 20),
    Work("deep", "5,000 jobs at once on 128 nodes, one process", lambda i: i.deep_queue(5000) + ALONE, 8),
    Work("deep-500", "20,000 such jobs with `batch.depth=500`", lambda i: i.deep_queue(20_000) + ["--set", "batch.depth=500", *ALONE], 8),
    Work("malleable", "1,800 malleable jobs running at once, one process", lambda i: i.malleable(1800, i.scaled(3600), 8) + ALONE, 2),
    Work("flood", "20,000 jobs at once through the metascheduler to 10 sites, one process", lambda i: i.flood(20_000) + ALONE, 8),
    Work("classify", "Classifying 900 sites in one process, with a trace and a report", lambda i: i.classified(900) + ["--processes", "1"]),
    Work("million-alone", "1,000 sites, a million jobs, one process", lambda i: i.million("local") + ALONE, 20, 1000),
    Work("million", "Those jobs in 8 processes, with a trace and a report", lambda i: i.million("local") + ["--processes", "8"], 40, 150),
    Work("million-meta", "Those jobs through the metascheduler, one process", lambda i: i.million("meta") + ALONE, slow=True),
    Work("table-iii", "Table III as one sweep", lambda i: i.table_iii(), 400, slow=True, command="sweep"),
]
