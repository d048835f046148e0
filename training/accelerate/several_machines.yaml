# Launch on every machine with its own --machine_rank and the first one's --main_process_ip.
# All of them must see the same --data, --out and --cache folders.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 8  # over all machines
gpu_ids: all
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: bf16
