# @package _global_
variant: diverse
