project: lrgnn
entity: null

