defaults:
  - override /tune: table5

name: gcnjk
layers: 8
