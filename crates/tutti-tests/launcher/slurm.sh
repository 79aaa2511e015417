#!/usr/bin/env bash
# Runs on a cluster of three hosts, beside the program of rank.c, and prints what is wrong.
# usage: slurm.sh BIN SUM_PROGRAMS...
PATH=$1:$PATH

# usage: expect WHAT OUTPUT COMMAND...
expect() {
  local found
  found=$("${@:3}" 2>&1)
  # shellcheck disable=SC2053
  [[ $found == $2 ]] || echo "$1: ${found:0:1000}"
}
job() { salloc -Q -N3 -n6 --ntasks-per-node=2 "$@"; }
counted() { "$@" | sort | uniq -c | xargs; }

expect "hosts and steps" "2 node1 0 2 node2 0 2 node3 0" \
  counted job env SLURM_LABELIO=1 SLURM_STDOUTMODE=none mpiexec sh -c 'echo $(hostname) $SLURM_STEP_ID'
expect "MPI" "6 size 6" counted job mpiexec ./program size
expect "one host" "1 0 1" counted salloc -Q -N1 taskset -c 1 mpiexec sh -c 'echo $SLURM_STEP_ID $(taskset -cp $$ | cut -d: -f2)'
expect "without a step" "1 node1" counted salloc -Q -N1 mpiexec --launcher ssh sh -c 'echo $(hostname) $SLURM_STEP_ID'
expect "within a step" "1 node2" counted job srun -N1 -n1 --ntasks-per-node=1 -w node2 mpiexec hostname
expect "hosts that are measured first" "1 node2 1 node3" counted job mpiexec --nolocal --map-by ppr:1:node:pe=1 hostname

# srun cuts lines at 1,024 bytes, and mixes the pieces of all hosts.
expect "long lines" "6 100" counted bash -c 'salloc -Q -N3 -n6 mpiexec python3 -c "
import os
for _ in range(100): print(os.environ[\"PMI_RANK\"] * 9000)" | sort | uniq -c | awk "{print \$1}"'
head -c 1000000 /dev/urandom >input
expect "standard input" "$(cksum <input)" job mpiexec --stdin 5 sh -c '[ $PMI_RANK != 5 ] || cksum' <input

printf '#!/bin/sh\n[ $(hostname) != node2 ] || sleep 6\necho print noise\n' >prolog && chmod +x prolog
expect "a slow prolog" "*still waiting for srun to start on host node2*" \
  job env SLURM_TASK_PROLOG="$PWD/prolog" mpiexec --mca plm_host_timeout 3 true
expect "a lost agent" "*mpiexec: a host of the job step has failed: *node3*" \
  job mpiexec sh -c '[ $PMI_RANK != 5 ] || kill -9 $PPID; sleep 100'

# Without B:, sbatch --signal reaches only job steps. So does scancel without --batch.
cat >rank <<'END'
trap 'echo got it && exit 0' USR1
touch ready.$PMI_RANK
while :; do sleep 0.1; done 2>/dev/null
END
expect "a signal for the steps" "6 got it" counted job bash -c 'mpiexec sh rank &
  until [ $(ls ready.* 2>/dev/null | wc -l) = 6 ]; do sleep 0.1; done; scancel --signal=USR1 $SLURM_JOB_ID; wait $!'

for kind in pmi2 pmix; do
  expect "containers under $kind" "4 size 4" \
    counted srun -N2 -n4 --mpi=$kind unshare --pid --fork --mount-proc ./program size
done

# Each was built with a vendor's wrapper, and finds Tutti as it would after `module load`.
for program in "${@:2}"; do
  for kind in pmi2 pmix; do
    expect "$program under $kind" "the ranks add up to 6" env LD_LIBRARY_PATH="$1/../lib" srun -N2 -n4 --mpi=$kind "$program"
  done
done
echo done
