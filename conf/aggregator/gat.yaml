gat: true
