# @package _global_
# As much as the papers spend, with the hidden sizes of LRGNN's Table 4.
budget: paper
dataset:
  search_hidden: ${published.search_hidden}
search: {seeds: 5, epochs: 100, candidate_epochs: 100, samples: 100, population: 500, parents: 100, rounds: 5,
         patience: 0, draws: 0, min_steps: 1}
tune: {trials: 20, folds: 10, epochs: 100, screen_epochs: 20, hidden: [8, 16, 32, 64, 128, 256]}
train: {epochs: 100, hidden: 64}

