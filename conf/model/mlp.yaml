defaults:
  - override /tune: table5

name: mlp
layers: 2
