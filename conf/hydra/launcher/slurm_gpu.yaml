defaults:
  - slurm_cpu

partition: gpu
gres: gpu:1
cpus_per_task: 2
