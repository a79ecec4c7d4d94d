sum: true
