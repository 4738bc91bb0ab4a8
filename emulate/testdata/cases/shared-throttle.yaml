# Two jobs of the array run at a time. The others block nobody, and Z waits for them all.
# expect T_1 start=0
# expect T_2 start=10
# expect T_4 start=20
# expect B start=0
# expect Z start=30
version: 1
platform: {sites: [{name: a, nodes: 4}]}
batch: {policy: fcfs}
jobs:
  - {id: T, array: 5, throttle: 2, runtime: 10s}
  - {id: B, nodes: 2, runtime: 5s}
  - {id: Z, runtime: 5s, after: [T]}
