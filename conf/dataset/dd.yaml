name: DD
counts: [1178, 334925, 843046]
batch_size: 32
search_hidden: 32
