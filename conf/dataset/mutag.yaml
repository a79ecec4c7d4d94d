name: MUTAG
counts: [188, 3371, 3721]
batch_size: 32
