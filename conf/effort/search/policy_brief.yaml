# @package _global_
search: {epochs: 15}
