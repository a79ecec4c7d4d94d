# One citation graph, whose nodes are classified.
source: planetoid
name: Cora
url: https://github.com/kimiyoung/planetoid/raw/master/data
counts: [1, 2708, 5278]
batch_size: 100000  # all nodes at once
