defaults:
  - override /tune: table5

name: gin
layers: 5
