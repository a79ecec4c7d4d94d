# @package _global_
# For tables of many runs on a laptop: narrow networks and short trainings.
budget: brief
search: {seeds: 2, epochs: 6, candidate_epochs: 3, samples: 6, population: 30, parents: 8, rounds: 3}
tune: {trials: 2, folds: 1, epochs: 4, screen_epochs: 4, hidden: [16, 32]}
train: {epochs: 12, hidden: 32}

