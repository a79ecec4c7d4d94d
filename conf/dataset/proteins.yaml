name: PROTEINS
counts: [1113, 43471, 81044]
