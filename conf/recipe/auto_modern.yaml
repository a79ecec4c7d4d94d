# @package _global_
defaults:
  - lrgnn_modern
