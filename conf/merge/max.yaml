max: true
