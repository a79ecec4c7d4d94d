name: wandb
_target_: lrgnn.report.wandb_logger.WandbLogger
