# @package _global_
# The dataset chooses its domain. The settings for whole graphs are those of config.yaml.
