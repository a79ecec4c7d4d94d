# @package _global_
# A laptop, minutes. Table 4's two widest sizes are left out: they cost 2 and 6 times as much.
budget: standard
search: {epochs: 10, seeds: 6, samples: 16, candidate_epochs: 20, population: 60, parents: 12, rounds: 5}
tune: {trials: 9, folds: 2, epochs: 20, screen_epochs: 6, hidden: [8, 16, 32, 64]}
train: {epochs: 60}
