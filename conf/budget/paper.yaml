# @package _global_
# As much as the papers spend, with the hidden sizes of LRGNN's Table 4.
budget: paper
dataset:
  search_hidden: ${oc.select:counts.paper_search_hidden,64}
search: {seeds: 5, epochs: 100, candidate_epochs: 100, samples: 100, population: 500, parents: 100, rounds: 5,
         patience: 0, draws: 0, min_steps: 1}
tune: {trials: 20, folds: 10, epochs: 100, screen_epochs: 20, hidden: [8, 16, 32, 64, 128, 256]}
train: {epochs: 100, hidden: 64}

counts:
  own: {search_epochs: 100, candidate_epochs: 100, trials: 20, trial_epochs: 100, epochs: 100, hidden: 64}
  nodes: {seeds: 1, search_epochs: 10, steps: 200, search_hidden: 64, population: 500, parents: 100,
          finalists: 1, trials: 20, epochs: 300, hidden: 64, widths: [8, 16, 32, 64, 128, 256]}
  text: {layers: 24, search_epochs: 10, steps: null, paths: 16, search_hidden: 64, population: 500,
         parents: 100, finalists: 1, epochs: 10, validations: 1,
         hidden: "${oc.select:dataset.train_hidden,256}"}
