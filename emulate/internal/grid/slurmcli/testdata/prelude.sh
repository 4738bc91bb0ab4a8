# shellcheck shell=bash
# What every file of calls may use.

# await COMMAND... runs a command until it succeeds. The test sets its patience, in seconds.
await() {
  local deadline=$((SECONDS + ${patience:?}))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "gave up waiting until $*" >&2; return 1; }
    sleep 0.05
  done
}

# is JOB STATE asks the controller whether a job, or each task of an array, is in a state.
is() { [[ $(squeue -h -t all -j "$1" -o %T | sort -u) == "$2" ]]; }

# waits JOB REASON asks whether a job is pending for a reason.
waits() { [[ $(squeue -h -j "$1" -o %r | sort -u) == "$2" ]]; }

# booked JOB STATE... asks whether accounting has these states for a job and its steps.
booked() { [[ $(sacct -n -P -j "$1" -o State | cut -d' ' -f1 | xargs) == "${*:2}" ]]; }

# fields JOB KEY... prints some of what scontrol shows of a job.
fields() {
  local IFS='|'
  scontrol show job "$1" | grep -oE "(^| )(${*:2})=[^ ]*" | tr -d ' ' | paste -sd' ' -
}

# asks 'KEY...' ARGUMENT... submits a job on hold, prints those fields, and cancels it.
asks() {
  local job keys
  read -ra keys <<<"$1"
  job=$(sbatch --parsable --hold "${@:2}") || return
  fields "$job" "${keys[@]}"
  scancel "$job"
}

# here writes the folder that the calls run in, which differs each time, as a dot or as its argument.
here() { sed "s|$work|${1:-.}|g"; }

work=$(mktemp -d) && cd -P "$work" && work=$PWD || exit
umask 022
idle() { [[ -z $(squeue -h --me) ]]; }
trap 'scancel --me; await idle; rm -rf "$work"' EXIT
