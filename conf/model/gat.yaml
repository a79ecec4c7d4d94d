# @package _global_
model: {name: gat, layers: 2}
