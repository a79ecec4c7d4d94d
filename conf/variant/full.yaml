# @package _global_
variant: full
