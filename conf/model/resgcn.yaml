defaults:
  - override /tune: table5

name: resgcn
layers: 8
