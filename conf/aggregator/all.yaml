gcn: true
gin: true
sage: true
gat: true
