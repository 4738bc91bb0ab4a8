# DAS-3, the third Distributed ASCI Supercomputer: five sites in the Netherlands
# on 10 Gb/s wide-area links. The nodes have the default speed, not a measured one.
sites:
  - {name: vu, nodes: 85}
  - {name: delft, nodes: 68}
  - {name: multimedian, nodes: 46}
  - {name: uva, nodes: 40}
  - {name: leiden, nodes: 32}
