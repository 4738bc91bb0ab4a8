# go build -o examples/nbody/nbody ./examples/nbody && gridstage submit examples/nbody/job.yaml
- id: nbody
  command: [./nbody, -bodies, "1000", -steps, "5000"]
  inputs: [nbody]
  outputs: [bodies.txt]
  malleable: {min: 1, max: 8}
