# @package _global_
search: {epochs: 10, steps: 200, seeds: 1, candidate_epochs: 300}
tune: {epochs: 300, screen_epochs: 300}
train: {epochs: 300}
