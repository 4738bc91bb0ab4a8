# The viewer starts with as much of its range as b has. The job runs for its walltime.
# expect J start=0 finish=900 sites=a:8,b:5
version: 1
platform: {sites: [{name: a, nodes: 8}, {name: b, nodes: 5}]}
jobs:
  - id: J
    rsl: |
      +( &(label=solver)(count=8)(resourceManagerContact=a)(maxWallTime=15) )
       ( &(label=viewer)(minCount=2)(maxCount=6) )
