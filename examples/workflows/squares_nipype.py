"""The workflow of the Snakefile, for Nipype. Run it with NIPYPE_NO_ET=1, which keeps Nipype off the network."""

import os

from nipype import Function, Node, Workflow


def square(n: int) -> int:
    return n * n


def total(a: int, b: int) -> int:
    return a + b


if __name__ == "__main__":
    workflow = Workflow("squares", base_dir=os.getcwd())
    workflow.config["execution"]["poll_sleep_duration"] = 0.5
    last = Node(Function(function=total, output_names=["total"]), name="total")
    for name, n in ("a", 3), ("b", 4):
        node = Node(Function(function=square, output_names=["square"]), name=f"square_{name}")
        node.inputs.n = n
        workflow.connect(node, "square", last, name)
    done = workflow.run(plugin="SLURM", plugin_args={"sbatch_args": "--time=60"})
    print(next(node for node in done.nodes if node.name == "total").result.outputs.total)
