#!/usr/bin/env bash
# A tour of the built program on the samples. Its files go to build/demo.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build:$PATH
rm -rf build/demo
mkdir -p build/demo

# step EXPECTED_STATUS COMMAND...
step() {
    local status=0
    printf '\n$ %s\n' "${*:2}"
    "${@:2}" || status=$?
    ((status == $1))
}

step 0 passloupe compile samples/models/bert/model.onnx \
    --data samples/models/bert/test_data_set_0 --verify -o build/demo/bert
step 0 passloupe log build/demo/bert
step 0 passloupe diff build/demo/bert --pass PatternFusion -o build/demo/fusion.svg
