gcn: true
