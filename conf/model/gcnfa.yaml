defaults:
  - override /tune: table5

name: gcnfa
layers: 8
