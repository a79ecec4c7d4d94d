name: ENZYMES
counts: [600, 19580, 37282]
batch_size: 32
