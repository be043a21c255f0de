# shellcheck shell=bash
# For a job script to source: where its ranks meet.
MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
MASTER_PORT=$(python3 -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
export MASTER_ADDR MASTER_PORT GLOO_SOCKET_IFNAME=lo
