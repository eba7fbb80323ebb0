#!/usr/bin/env bash
# Carries a run across time limits and pre-emptions to its end.
#   usage: sbatch [SLURM OPTIONS] train.sbatch CONVOY-TRAIN-ARGUMENTS...
#   CONVOY_LAUNCHER       srun (the default where it has PMIx) or mpirun
#   CONVOY_MAX_RESTARTS   how often the job may start again; 50 by default
#SBATCH --job-name=convoy
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -uo pipefail

say() { echo "train.sbatch: $*" >&2; }

convoy=$(command -v convoy) || { say "convoy is not on PATH; ./dev install puts it in PREFIX/bin" && exit 2; }
restarts=${SLURM_RESTART_COUNT:-0}
cap=${CONVOY_MAX_RESTARTS:-50}
if [ "$restarts" -gt "$cap" ]; then
  say "restarted $restarts times, over CONVOY_MAX_RESTARTS; submit it again to go on"
  exit 75
fi

launcher=${CONVOY_LAUNCHER:-$([[ $(srun --mpi=list 2>&1) == *pmix* ]] && echo srun || echo mpirun)}
case $launcher in
  # Some versions of srun do not inherit the cores of a task.
  srun) launch=(srun --mpi=pmix --kill-on-bad-exit ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"}) ;;
  mpirun) launch=(mpirun --bind-to none) ;;
  *) say "CONVOY_LAUNCHER must be srun or mpirun, not $launcher" && exit 2 ;;
esac

# Both launchers pass USR1 on to the ranks, and both kill them outright on TERM, so only USR1 is ever sent.
result=$(mktemp)
trap 'rm -f "$result"' EXIT
terminated=
trap 'signalled=1 && kill -USR1 "${job:-}" 2>/dev/null' USR1
trap 'signalled=1 terminated=1 && kill -USR1 "${job:-}" 2>/dev/null' TERM
"${launch[@]}" "$convoy" train --json "$@" >"$result" &
job=$!
while signalled=; wait "$job"; status=$?; [ -n "$signalled" ]; do :; done # a trapped signal ends a wait early
cat "$result"

# The launcher's status is not always the ranks', so the run's status, which rank 0 printed, decides. 138 is death by USR1,
# which can only come while the program is still loading.
has_status() { grep -qF "\"$1\":\"$2\"" "$result"; }
if has_status state stopped || [ "$status" = 138 ]; then status=75; fi
if [ "$status" = 0 ] && ! has_status state finished; then status=1; fi
[ "$status" = 75 ] || exit "$status"

# One task of an array has the whole array's id as its SLURM_JOB_ID.
job_id=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
job_id=${job_id:-$SLURM_JOB_ID}

# A busy controller times out.
run_with_retries() {
  for _ in 1 2 3 4; do
    "$@" && return
    sleep 3
  done
  return 1
}

# If squeue never answers, TERM shows that Slurm has cancelled or pre-empted the job.
is_job_running() {
  local state
  if state=$(run_with_retries squeue --noheader --jobs="$job_id" --format=%T); then
    [ "$state" = RUNNING ]
  else
    [ -z "$terminated" ]
  fi
}

if has_status reason stop-file; then
  say "stopped on purpose, so not requeued"
elif ! is_job_running; then
  say "the job was cancelled or pre-empted, so requeueing is left to Slurm"
elif [ "$restarts" -ge "$cap" ]; then
  say "restarted $restarts times, which is CONVOY_MAX_RESTARTS; submit it again to go on"
else
  say "requeueing, for restart $((restarts + 1)) of at most $cap"
  run_with_retries scontrol requeue "$job_id" || say "scontrol requeue $job_id failed; submit the job again to go on"
fi
exit 75
