# @package _global_
# Seconds. It shows that a command works; its scores mean nothing.
budget: smoke
dataset: {search_hidden: 16}
search: {seeds: 1, epochs: 2, candidate_epochs: 1, folds: 1, samples: 2, population: 4, parents: 2, rounds: 1,
         patience: 0, draws: 0, min_steps: 1}
tune: {trials: 2, folds: 1, epochs: 1, screen_epochs: 1, hidden: [8, 16]}
train: {epochs: 1, hidden: 16}

