name: tensorboard
_target_: lrgnn.report.loggers.tensorboard
