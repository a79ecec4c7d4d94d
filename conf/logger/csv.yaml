name: csv
_target_: lrgnn.reporting.loggers.csv
