# @package _global_
model: {name: arma, layers: 2}
