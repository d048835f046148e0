#!/bin/bash
# From the checkout, with its environment active:
#   sbatch training/slurm.sh --recipe NAME_OR_FILE --data DATASET --out FOLDER
# A job that is requeued or submitted again resumes from its last checkpoint.
#SBATCH --job-name=gm-pipelines
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)

# The single quotes leave SLURM_NODEID for each node to fill in.
srun bash -c 'exec accelerate launch --machine_rank "$SLURM_NODEID" "$@"' launch \
    --config_file training/accelerate/several_machines.yaml \
    --num_machines "$SLURM_NNODES" \
    --num_processes $((SLURM_NNODES * SLURM_GPUS_ON_NODE)) \
    --main_process_ip "$first_node" \
    training/train.py "$@"
