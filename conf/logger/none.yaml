name: none
project: lrgnn
entity: null
