gsort: true
