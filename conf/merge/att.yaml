att: true
