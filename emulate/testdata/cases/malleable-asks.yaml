# M takes no offers. It asks for 2 and then for 4, and gets them; for 8 at 20, and is denied; and releases
# all but 1 at 30, which lets W start. 20 + 80 Gflop by then, and 100 more on one node.
# expect M finish=130 size@5=2 size@15=4 size@25=4 size@35=1 grows=2 shrinks=1
# expect W start=30
version: 1
platform: {sites: [{name: a, nodes: 6}]}
jobs:
  - id: M
    flop: 200G
    malleable:
      max: 8
      wants: [{after: 0s, nodes: 2}, {after: 10s, nodes: 4}, {after: 20s, nodes: 8}, {after: 30s, nodes: 1}]
      rules: [{on: offer, do: decline}]
  - {id: W, to: koala, submit: 21s, nodes: 5, runtime: 10s}
