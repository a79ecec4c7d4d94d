# @package _global_
# For tables of many runs on a laptop: narrow networks and short trainings.
budget: brief
search: {seeds: 2, epochs: 6, candidate_epochs: 3, samples: 6, population: 30, parents: 8, rounds: 3}
tune: {trials: 2, folds: 1, epochs: 5, screen_epochs: 4, hidden: [16, 32]}
train: {epochs: 20, hidden: 32}

counts:
  own: {search_epochs: 15, candidate_epochs: 5, trials: 0, trial_epochs: 15, epochs: 30, hidden: 32}
  nodes: {seeds: 1, search_epochs: 5, steps: 100, search_hidden: 32, population: 30, parents: 8,
          finalists: 2, trials: 5, epochs: 100, hidden: 32, widths: [16, 32]}
  text: {layers: 4, search_epochs: 2, steps: 200, paths: 1, search_hidden: 32, population: 30,
         parents: 8, finalists: 1, epochs: 2, validations: 1, hidden: 32}
