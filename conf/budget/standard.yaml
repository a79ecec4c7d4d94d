# @package _global_
# Minutes on a laptop.
budget: standard
search: {seeds: 2, epochs: 16, candidate_epochs: 8, samples: 16, population: 60, parents: 12, rounds: 5}
tune: {trials: 3, folds: 2, epochs: 6, screen_epochs: 6}
train: {epochs: 30}

# The files in dataset/kind/ take their counts from here.
counts:
  # Short trials say little about a longer training, so there are none.
  own: {search_epochs: 24, candidate_epochs: 10, trials: 0, trial_epochs: 30, epochs: 60, hidden: 64}
  # An epoch on one graph is one step, so there are many more of them.
  nodes: {seeds: 2, search_epochs: 10, steps: 200, search_hidden: 64, population: 500, parents: 100,
          finalists: 8, trials: 9, epochs: 200, hidden: 64, widths: [32, 64]}
  text: {layers: 6, search_epochs: 4, steps: 300, paths: 2, search_hidden: 64, population: 100,
         parents: 20, finalists: 2, epochs: 3, validations: 5,
         hidden: "${oc.select:dataset.train_hidden,128}"}
