gmax: true
