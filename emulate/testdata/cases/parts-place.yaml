# Best fit leaves the GPU node to the job that needs it.
# expect G start=1
version: 1
platform:
  sites:
    - name: a
      groups: [{name: gpu, nodes: 1, cores: 4, gpus: 1}, {name: cpu, nodes: 1, cores: 4}]
batch: {policy: fcfs, place: best-fit}
jobs:
  - {id: A, cores: 4, runtime: 100s}
  - {id: G, submit: 1s, cores: 1, gpus: 1, runtime: 10s}
