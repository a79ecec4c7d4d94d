name: wandb
_target_: lrgnn.reporting.wandb_logger.WandbLogger
