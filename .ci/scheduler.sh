# shellcheck shell=bash
# Runs the functions job_NAME of .ci/run in parallel.

require_jobs() {
  for job; do
    if ! declare -F "job_$job" >/dev/null; then
      echo "there is no job '$job'; expected one of: $(compgen -A function job_ | cut -c5- | xargs)" >&2
      exit 2
    fi
  done
}

run_job_in_clone() {
  local directory=.cache/jobs/$1
  rm -rf "$directory"
  git clone -q . "$directory"
  mkdir "$directory/.cache"
  ln -s "$PWD/.cache/llama.cpp" "$directory/.cache"
  cd "$directory" || exit
  "job_$1"
}

# Prints the job's log when it ends, and appends a line to the summary.
run_and_report_job() {
  local start=$SECONDS status result=passed
  set +e # testing the subshell with || would disable errexit inside it
  (set -e; run_job_in_clone "$1") >".cache/jobs/$1.log" 2>&1 </dev/null
  status=$?
  [ $status = 0 ] || result=FAILED
  printf '%-20s %s in %4d s\n' "$1" $result $((SECONDS - start)) | tee -a "$summary" |
    flock "$summary" cat - ".cache/jobs/$1.log"
}

# A failed job does not stop the others.
run_jobs() {
  mkdir -p .cache/jobs
  summary=$(mktemp .cache/jobs/summary.XXXXXX)
  for job; do
    [ "$(jobs -pr | wc -l)" -lt "$(nproc)" ] || wait -n
    run_and_report_job "$job" &
  done
  wait
  printf '\nSummary, after %d s:\n' $SECONDS
  cat "$summary"
  [ "$(grep -c ' passed in ' "$summary")" = $# ]
}
