"""The workflow of the Snakefile, for Toil. Run it with: STORE --batchSystem slurm"""

from toil.common import Toil
from toil.job import Job, Promise


def square(n: int) -> int:
    return n * n


def total(squares: list[int]) -> int:
    return sum(squares)


def plan(job: Job) -> Promise:
    squares = [job.addChildFn(square, n).rv() for n in (3, 4)]
    return job.addFollowOnFn(total, squares).rv()


if __name__ == "__main__":
    with Toil(Job.Runner.getDefaultArgumentParser().parse_args()) as toil:
        print(toil.start(Job.wrapJobFn(plan)))
