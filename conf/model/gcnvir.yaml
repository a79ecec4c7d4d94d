defaults:
  - override /tune: table5

name: gcnvir
layers: 8
