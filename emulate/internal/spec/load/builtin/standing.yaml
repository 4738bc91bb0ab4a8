# Two small emulated sites and no work of their own: a start for a standing grid,
# to which people submit jobs and workers add real sites.
#
#   gridstage up standing --dir grid
version: 1

platform:
  sites:
    - {name: lyon, nodes: 16, speed: 10Gf}
    - {name: delft, nodes: 32, speed: 5Gf}

batch:
  policy: conservative   # or fcfs, easy
