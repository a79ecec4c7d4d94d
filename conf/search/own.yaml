# A strategy of your own, by search._target_=.
_target_: null
