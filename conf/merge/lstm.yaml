lstm: true
