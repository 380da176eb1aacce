#!/bin/sh
# Measures each node of an allocation once, on a cluster whose nodes run no agent:
#
#   sbatch --nodes 16 --gpus-per-node 8 measure.sbatch head01:7443 ~/agent.token [AGENT FLAGS]
#
# Each node keeps its credential in ~/.local/state/allocwatch/agents/NODE.
#SBATCH --job-name=allocwatch
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
#SBATCH --time=20
set -eu
server=${1:?give the server as HOST:PORT}
token_file=${2:?give the file that holds a join token}
shift 2

# One node's failure must not end the other nodes' runs. The name is expanded on each node.
# shellcheck disable=SC2016
exec srun --label --kill-on-bad-exit=0 --wait=0 \
  sh -c 'exec allocwatch agent --once --name "$SLURMD_NODENAME" "$@"' sh \
  --server "$server" --token-file "$token_file" "$@"
