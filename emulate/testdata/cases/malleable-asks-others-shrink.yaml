# No node is idle when A asks for three more, so B is shrunk for it, from 10 to 15.
# expect A size@14=1 size@15=4 finish=40
# expect B size@14=5 size@15=2
version: 1
platform: {sites: [{name: a, nodes: 6}]}
koala: {favour: waiting}
jobs:
  - {id: A, flop: 115G, malleable: {min: 1, max: 4, wants: [{after: 10s, nodes: 4}], rules: [{on: offer, do: decline}]}}
  - {id: B, flop: 1000G, malleable: {min: 1, max: 6, resize_cost: 5s}}
