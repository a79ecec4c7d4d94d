# Any Lightning logger, by logger._target_=.
_target_: null
