# A's runner hears of the failure at 21 and gives A back. The cancellation reaches
# KOALA before that does, and the runner too late. A must not run again.
#
# expect A state=COMPLETED_KILLED start=2 finish=21
version: 1
platform:
  sites:
    - {name: a, nodes: 4}
control: {latency: 1s}
jobs:
  - {id: A, to: koala, nodes: 2, runtime: 100s, retries: 1}
events:
  - {at: 20s, fail: {site: a, nodes: 0}, for: 5s}
  - {at: 21s, cancel: A}
