name: evolution
