#!/usr/bin/env python3
"""A batch scheduler for Gridstage: first come first served, or EASY backfilling.

It reads a question from each line, and writes one answer for each. Times are
whole microseconds. docs/scheduler-protocol.md describes every key.
"""

import argparse
import json
import socket
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, TextIO

Message = dict[str, Any]


@dataclass
class Site:
    """What we remember of one site. A question tells only what has changed."""

    queue: list[Message] = field(default_factory=list)
    running: dict[str, Message] = field(default_factory=dict)
    now: int = 0
    free: int = 0

    def update(self, question: Message) -> None:
        self.now, self.free = question["now"], question["free"]
        for job_id in question["ended"]:
            self.running.pop(job_id, None)
        if "running" in question:
            self.running = {job["id"]: job for job in question["running"]}
        if cancelled := set(question["cancelled"]):
            self.queue = [job for job in self.queue if job["id"] not in cancelled]
        self.queue += question["arrived"]

    def start(self, job: Message, why: str) -> Message:
        self.queue.remove(job)
        self.free -= job["nodes"]
        self.running[job["id"]] = job | {"end": self.now + job["estimate"]}
        return {"job": job["id"], "why": why}

    def start_heads(self) -> list[Message]:
        starts = []
        while self.queue and self.queue[0]["nodes"] <= self.free:
            starts.append(self.start(self.queue[0], "it was first in the queue"))
        return starts

    def shadow(self, head: Message) -> tuple[float, int]:
        """Return when the head will fit, and how many nodes it leaves spare then."""
        time, spare = self.now, self.free - head["nodes"]
        for job in sorted(self.running.values(), key=itemgetter("end")):
            if spare >= 0 and job["end"] > time:
                break
            time, spare = job["end"], spare + job["nodes"]
        return (time, spare) if spare >= 0 else (float("inf"), 0)

    def backfill(self) -> list[Message]:
        if not self.queue:
            return []
        shadow, spare = self.shadow(self.queue[0])
        starts = []
        for job in self.queue[1:]:
            outlasts = self.now + job["estimate"] > shadow
            if job["nodes"] <= self.free and (not outlasts or job["nodes"] <= spare):
                spare -= job["nodes"] if outlasts else 0
                starts.append(self.start(job, "it did not delay the head of the queue"))
        return starts


def serve(questions: TextIO, answers: TextIO, easy: bool) -> None:
    sites: defaultdict[str, Site] = defaultdict(Site)
    for line in questions:
        question = json.loads(line)
        answer: Message = {}  # which is all that the greeting needs
        if question["ask"] == "batch":
            site = sites[question["actor"]]
            site.update(question)
            answer["start"] = site.start_heads() + (site.backfill() if easy else [])
        print(json.dumps(answer), file=answers, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--easy", action="store_true", help="backfill")
    parser.add_argument("--attach", metavar="FILE", help="join a run that is waiting")
    args = parser.parse_args()
    if not args.attach:
        return serve(sys.stdin, sys.stdout, args.easy)
    with open(args.attach, encoding="utf-8") as file:
        invitation = json.load(file)
    with socket.create_connection((invitation["host"], invitation["port"])) as link:
        answers = link.makefile("w", encoding="utf-8")
        print(invitation["token"], file=answers, flush=True)
        serve(link.makefile("r", encoding="utf-8"), answers, args.easy)


if __name__ == "__main__":
    main()
