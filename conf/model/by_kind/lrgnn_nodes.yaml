# @package _global_
# Its size is ops=.
model: {layers: null}
