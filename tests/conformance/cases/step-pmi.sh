#!/bin/bash
# Under --mpi=pmi2 each task has a PMI socket, and sees what the others put before a barrier.
. "$CONFORMANCE_LIB"

cat >rank <<'END'
#!/bin/bash
# ask REQUEST FIELD: that field of the answer.
ask() {
  echo "cmd=$1" >&"$PMI_FD"
  read -ra answer <&"$PMI_FD"
  printf '%s\n' "${answer[@]}" | sed -n "s/^$2=//p"
}
seen=("$PMI_RANK/$PMI_SIZE" "$(ask 'init pmi_version=1 pmi_subversion=1' pmi_version)")
space=$(ask get_my_kvsname kvsname)
seen+=("$(ask "put kvsname=$space key=k$PMI_RANK value=$SLURMD_NODENAME" rc)" "$(ask barrier_in cmd)")
seen+=("$(ask "get kvsname=$space key=k$((3 - PMI_RANK))" value)")
seen+=("$(ask "get kvsname=$space key=PMI_process_mapping" value)")
echo "${seen[@]}" "$(ask get_universe_size size)" "$(ask finalize cmd)"
END
chmod +x rank
srun -N 2 --ntasks-per-node=2 --mpi=pmi2 ./rank | sort
srun --mpi=none vars PMI_RANK
