# A job at a limit blocks nobody. An account's limit counts those below it. A job that exceeds a limit by itself is rejected.
# expect A2 start=100
# expect B1 start=0
# expect C1 start=50
# expect D1 start=0
# expect D2 state=REJECTED
# expect E1 state=REJECTED
version: 1
platform: {sites: [{name: a, nodes: 4, cores: 8}]}
batch:
  policy: fcfs
  accounts:
    - {name: science}
    - {name: physics, parent: science, users: [{name: ann}, {name: bob}]}
    - {name: biology, parent: science, users: [{name: cat}]}
  limits:
    - {per: user, jobs: 1}
    - {account: science, cores: 8}
    - {qos: debug, submitted: 1}
jobs:
  - {id: A1, user: ann, cores: 2, runtime: 100s}
  - {id: A2, user: ann, cores: 2, runtime: 100s}
  - {id: B1, user: bob, cores: 4, runtime: 50s}
  - {id: C1, user: cat, cores: 4, runtime: 10s}
  - {id: D1, user: dan, qos: debug, cores: 8, runtime: 10s}
  - {id: D2, user: eve, qos: debug, cores: 1, runtime: 10s}
  - {id: E1, user: cat, nodes: 2, runtime: 10s}
