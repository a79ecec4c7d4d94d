mean: true
