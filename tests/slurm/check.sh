#!/usr/bin/env bash
# Start a one-node Slurm on loopback, run a sweep on it, requeue its jobs, spread a run, and stop.
# Run as root, after: apt-get install slurmctld slurmd slurm-client munge
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
chmod 755 "$work"
export SLURM_CONF=$work/slurm.conf WANDB_MODE=offline WANDB_ERROR_REPORTING=false
export SUBMITIT_LOG_LEVEL=ERROR # It would warn at each poll that this cluster keeps no accounts.

stop_cluster() {
  status=$?
  scancel --user root 2>/dev/null || true
  for _ in $(seq 20); do [ -n "$(squeue --noheader 2>/dev/null)" ] && sleep 1 || break; done
  jobs -p | xargs --no-run-if-empty kill 2>/dev/null || true
  wait
  if [ $status = 0 ]; then rm -rf "$work"; else echo "FAILED; the logs are in $work"; fi
}
trap stop_cluster EXIT

await() {
  for _ in $(seq 1500); do "$@" >/dev/null 2>&1 && return; sleep 0.2; done
  echo "Gave up waiting for: $*"
  return 1
}
node_is_idle() { [ "$(sinfo --noheader --format %t)" = idle ]; }
was_restarted() { scontrol show job "$1" | grep -q 'Restarts=1'; }
drop_times() {
  python -c 'import sys, pandas
pandas.read_csv(sys.argv[1]).filter(regex="(?<!seconds)$").to_csv(sys.argv[2])' "$@"
}

start_cluster() {
  host=$(hostname -s)
  mkdir "$work/spool" "$work/state"
  cat >"$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket,cred_expire=5
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=2
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=cpu Nodes=ALL Default=YES State=UP
CONF
  mungekey --create --keyfile "$work/munge.key"
  munged --foreground --force --socket "$work/munge.socket" --key-file "$work/munge.key" \
    --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" 2>"$work/munged.log" &
  await test -S "$work/munge.socket"
  slurmctld -D 2>"$work/slurmctld.log" &
  slurmd -D 2>"$work/slurmd.log" &
  await node_is_idle
}

options=(budget=smoke protocol=holdout ops=4 search.seeds=2 search.epochs=60 tune.trials=4)
on_slurm=(-m hydra/launcher=slurm_cpu hydra.launcher.cpus_per_task=2 hydra.launcher.mem_gb=4)

start_cluster
echo "== A sweep, with one job pre-empted and one out of time"
python run.py "${on_slurm[@]}" "${options[@]}" seed=0,1 "out=$work/slurm" &
sweep=$!
await test -e "$work/slurm/seed-0/state/search/seed0.pt"
array=$(squeue --noheader --format %F | head -n 1)
scontrol requeue "${array}_0"
await test -e "$work/slurm/seed-1/state/search/seed0.pt"
scancel --signal USR2 "${array}_1" # what Slurm sends shortly before the time limit
await was_restarted "${array}_0"
await was_restarted "${array}_1"
if compgen -G "$work/slurm/*/result.json"; then echo "A job ended before it was requeued"; exit 1; fi
wait $sweep

echo "== The same sweep, left alone"
python run.py -m "${options[@]}" seed=0,1 cores=2 "out=$work/alone"
for job in seed-0 seed-1; do
  for file in alpha.csv architecture.json; do cmp "$work"/{slurm,alone}/$job/$file; done
done
for how in slurm alone; do drop_times "$work/$how/report.csv" "$work/$how.csv"; done
diff "$work"/{slurm,alone}.csv

echo "== One run, spread over tuning workers and folds"
spread=(budget=smoke protocol=paper ops=4 tune.trials=12 tune.epochs=20 "out=$work/spread")
python run.py "${spread[@]}" command=search
python run.py "${on_slurm[@]}" "${spread[@]}" command=tune worker=0,1
grep -q '"worker":0' "$work/spread/state/tune/journal.log"
grep -q '"worker":1' "$work/spread/state/tune/journal.log"
python run.py "${on_slurm[@]}" "${spread[@]}" command=evaluate fold=0,1
test -e "$work/spread/state/evaluate/fold1.json"
python run.py "${spread[@]}"
echo "The Slurm check passed."
