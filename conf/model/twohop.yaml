defaults:
  - override /tune: table5

name: twohop
layers: 4
