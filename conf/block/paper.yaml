# @package _global_
# The defaults of config.yaml.
