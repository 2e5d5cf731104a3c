#!/usr/bin/env bash
# A tour of the built program on the samples. Its files go to build/demo.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build:$PATH
rm -rf build/demo
mkdir -p build/demo
cd build/demo
cp -r ../../samples/models/bert .
cmake -E tar xf ../../samples/dumps/fault01.tar.zst

# step EXPECTED_STATUS COMMAND...
step() {
    local status=0
    printf '\n$ %s\n' "${*:2}"
    "${@:2}" || status=$?
    ((status == $1))
}

echo "In $PWD:"
step 0 passloupe compile bert/model.onnx --data bert/test_data_set_0 --verify -o dump
step 0 passloupe log dump
step 0 passloupe diff dump --pass PatternFusion -o fusion.svg
step 1 passloupe bisect fault01/dump
