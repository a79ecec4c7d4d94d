# @package _global_
model: {name: appnp, layers: 2}
