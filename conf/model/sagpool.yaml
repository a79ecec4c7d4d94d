defaults:
  - override /tune: table5

name: sagpool
layers: 2
