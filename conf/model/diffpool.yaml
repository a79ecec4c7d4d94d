defaults:
  - override /tune: table5

name: diffpool
layers: 2
