defaults:
  - submitit_slurm

partition: null       # null: the cluster's default
cpus_per_task: 10     # one for each fold
mem_gb: 16
timeout_min: 240
max_num_timeout: 20   # how often a job that runs out of time is requeued
stderr_to_stdout: true
additional_parameters:
  requeue: true
