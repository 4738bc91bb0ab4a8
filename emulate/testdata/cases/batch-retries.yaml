# Two failures of one node overlap, so it is down from 4 to 20. A starts again then.
# B ends just as its node fails, and the completion counts first.
# expect A start=20 finish=30 attempts=2 size@2=1 size@10=0 state=COMPLETED_SUCCESSFULLY
# expect B finish=4 state=COMPLETED_SUCCESSFULLY
version: 1
platform: {sites: [{name: a, nodes: 2}]}
jobs:
  - {id: A, runtime: 10s, retries: 1}
  - {id: B, runtime: 4s}
events:
  - {at: 4s, fail: {site: a}, for: 8s}
  - {at: 10s, fail: {site: a, nodes: 0-1}, for: 10s}
