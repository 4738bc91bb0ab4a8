# Two malleable jobs share 8 nodes. Each gets half of what it could use, so they
# end together; equipartition would give each 4.
#
# expect narrow size@1=2 finish=100
# expect wide size@1=6 finish=100
version: 1
platform:
  sites:
    - {name: cluster, nodes: 8}
koala: {resize: proportional}
jobs:
  - {id: narrow, to: koala, flop: 200G, malleable: {min: 1, max: 4}}
  - {id: wide, to: koala, flop: 600G, malleable: {min: 1, max: 12}}
