defaults:
  - cora

name: Citeseer
counts: [1, 3327, 4552]
