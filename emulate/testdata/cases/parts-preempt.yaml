# U needs only B's cores, so C, which started later, is spared. B runs again, though it has no retries.
# V takes the place of a job whose QOS has it cancelled.
# expect U start=10
# expect A start=0 finish=100
# expect B start=30 finish=130 state=COMPLETED_SUCCESSFULLY
# expect C start=2 finish=102
# expect S state=COMPLETED_KILLED finish=210
# expect V start=210
version: 1
platform: {sites: [{name: a, nodes: 1, cores: 8}]}
batch:
  policy: easy
  preempt: qos
  qos:
    - {name: low}
    - {name: spot, preempted: cancel}
    - {name: urgent, priority: 10, preempts: [low, spot]}
jobs:
  - {id: A, cores: 3, runtime: 100s}
  - {id: B, submit: 1s, qos: low, cores: 4, runtime: 100s}
  - {id: C, submit: 2s, qos: low, cores: 1, runtime: 100s}
  - {id: U, submit: 10s, qos: urgent, cores: 4, runtime: 20s}
  - {id: S, submit: 200s, qos: spot, runtime: 100s}
  - {id: V, submit: 210s, qos: urgent, cores: 1, runtime: 20s}
