name: NCI1
counts: [4110, 122747, 132753]
