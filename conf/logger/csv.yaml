name: csv
_target_: lrgnn.report.loggers.csv
