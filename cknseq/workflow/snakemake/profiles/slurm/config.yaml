executor: slurm
jobs: 100
retries: 1
latency-wait: 60
# Where the cluster keeps no accounts (`sacct` fails), add:
# slurm-status-command: squeue
# Where it has no default partition or account, add:
# default-resources:
#   slurm_partition: NAME
#   slurm_account: NAME
