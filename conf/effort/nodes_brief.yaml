# @package _global_
search: {epochs: 5, steps: 100, seeds: 1, finalists: 2, candidate_epochs: 100}
tune: {epochs: 100, screen_epochs: 100}
train: {epochs: 100}
