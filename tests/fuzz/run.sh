#!/usr/bin/env bash
# run.sh FOLDER SECONDS [TARGET...]
# FOLDER holds the fuzzer and what seeds.sh made. Corpora grow in FOLDER/corpus. An input that
# crashes, leaks or hangs goes to FOLDER/findings, and the run goes on.
set -euo pipefail
work=$(realpath "$1") seconds=$2
shift 2
# shellcheck disable=SC2046
(($#)) || set -- $("$work/fuzzer")
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=quarantine_size_mb=32:malloc_context_size=4
cd "$work/desk"
for target; do
    mkdir -p "$work/corpus/$target" "$work/findings"
    # With so many edges, entropic scheduling takes half of the time. libFuzzer's status tells only
    # of its last job.
    PASSLOUPE_FUZZ_TARGET=$target "$work/fuzzer" "$work/corpus/$target" "$work/seeds/$target" \
        -fork=1 -ignore_crashes=1 -max_total_time="$seconds" -timeout=20 -malloc_limit_mb=512 \
        -entropic=0 -mutate_depth=2 -len_control=0 -close_fd_mask=3 \
        -artifact_prefix="$work/findings/$target-" || true
done
findings=$(find "$work/findings" -type f ! -name '*-slow-unit-*')
[[ -z $findings ]] || {
    echo "$findings"
    echo "To see one: cd $work/desk && PASSLOUPE_FUZZ_TARGET=TARGET ../fuzzer FILE" >&2
    exit 1
}
