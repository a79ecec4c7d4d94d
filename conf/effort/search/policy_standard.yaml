# @package _global_
search: {epochs: 24, seeds: 2}
