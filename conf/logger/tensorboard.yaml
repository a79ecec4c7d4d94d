name: tensorboard
_target_: lrgnn.reporting.loggers.tensorboard
