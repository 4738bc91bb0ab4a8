# A rigid job that loses a node loses all its components. With a retry it starts over after the repair.
# expect retried start=20 finish=120 attempts=2 size@15=0 state=COMPLETED_SUCCESSFULLY
# expect killed finish=10 state=COMPLETED_KILLED
# expect cancelled finish=5 state=COMPLETED_KILLED
# expect queued start= finish=3 state=COMPLETED_KILLED
# expect long finish=30 state=COMPLETED_WALLTIME_REACHED
# expect exact finish=30 state=COMPLETED_SUCCESSFULLY
version: 1
platform: {sites: [{name: a, nodes: 2}, {name: b, nodes: 5}]}
jobs:
  - {id: retried, runtime: 100s, retries: 1, components: [{site: a}, {site: b}]}
  - {id: killed, runtime: 100s, components: [{site: a}, {site: b}]}
  - {id: cancelled, to: koala, runtime: 100s}
  - {id: long, to: koala, runtime: 100s, walltime: 30s}
  - {id: exact, to: koala, runtime: 30s, walltime: 30s}
  - {id: queued, to: koala, runtime: 100s}
events:
  - {at: 3s, cancel: queued}
  - {at: 5s, cancel: cancelled}
  - {at: 10s, fail: {site: a}, for: 10s}
