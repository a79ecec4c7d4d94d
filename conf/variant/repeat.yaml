# @package _global_
variant: repeat
