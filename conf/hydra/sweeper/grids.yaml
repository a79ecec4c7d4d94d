_target_: hydra_plugins.lrgnn_sweeper.GridSweeper
params: {}  # KEY: VALUES, for every job
grids: []   # each is KEY=VALUES ..., and the sweep is their union
