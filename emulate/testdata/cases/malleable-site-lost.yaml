# Site a fails for good at 25. "spread" has a component elsewhere, and goes on with it: 100 + 300 Gflop.
# "whole" is queued again, and takes the 160 Gflop left from its point at 20 to site c.
# expect spread finish=175 attempts=1 size@26=2
# expect whole start=25 finish=105 attempts=2 sites=c:2
version: 1
platform: {sites: [{name: a, nodes: 6}, {name: b, nodes: 2}, {name: c, nodes: 2}]}
jobs:
  - {id: spread, flop: 400G, components: [{nodes: 2, site: a}, {nodes: 2, site: b}], malleable: {min: 2, max: 4}}
  - {id: whole, flop: 240G, malleable: {min: 2, max: 4, adapt_every: 10s}}
events:
  - {at: 25s, fail: {site: a}}
