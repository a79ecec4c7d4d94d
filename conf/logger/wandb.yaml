name: wandb
project: lrgnn
entity: null
