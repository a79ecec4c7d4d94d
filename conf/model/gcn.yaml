defaults:
  - override /tune: table5

name: gcn
layers: 8
