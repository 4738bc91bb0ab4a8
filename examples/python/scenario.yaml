# One cluster, scheduled by a Python script:
#
#   gridstage run scenario.yaml
#   gridstage run scenario.yaml --policy python-easy
#   gridstage sweep scenario.yaml --vary batch.policy=python-fcfs,python-easy,conservative --out policies
version: 1
platform:
  sites:
    - {name: cluster, nodes: 8}
batch: {policy: python-fcfs}
external:
  - {name: python-fcfs, command: [python3, scheduler.py]}
  - {name: python-easy, command: [python3, scheduler.py, --easy]}
  # With --policy by-hand the run waits for: python3 scheduler.py --attach invitation.json
  - {name: by-hand, attach: invitation.json, timeout: 0}
jobs:
  - {id: A, submit: 0s, nodes: 6, runtime: 10m}
  - {id: B, submit: 1m, nodes: 8, runtime: 5m}
  - {id: C, submit: 2m, nodes: 2, runtime: 4m}
  - {id: D, submit: 3m, nodes: 2, runtime: 20m}
