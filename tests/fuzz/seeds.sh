#!/usr/bin/env bash
# seeds.sh PASSLOUPE FOLDER
# Makes FOLDER/seeds/TARGET from the samples and fixtures, and FOLDER/desk, where the targets run.
set -euo pipefail
shopt -s extglob nullglob
source=$(realpath "$(dirname "$0")/../..")
passloupe=$(realpath "$1")
rm -rf "$2"/{seeds,desk,made}
mkdir -p "$2"/seeds/{tifwkgr,json,ge_text,onnx,control_flow,api_params,data_dump,tensor_dump} \
    "$2"/{seeds/{npy,config},desk/{data,data_dump},made}
cd "$2/made"
seeds=../seeds desk=../desk

# bundle FILE...: one input that holds the files, with their last folder.
bundle() {
    local file folder
    for file; do
        folder=${file%/*}
        printf '\f%s\n' "${folder##*/}/${file##*/}"
        cat "$file"
    done
}

# add_pass NAME FOLDER: a pass's snapshots in each format, and its result alone.
add_pass() {
    local format after
    for format in json tifwkgr; do
        after=("$2"/After_*_R[Oo][Oo][Tt]?(_)."$format" "$2"/After_*_LEAF_*."$format")
        ((${#after[@]})) || after=("$2"/After_*."$format")
        bundle "${after[@]}" >"$seeds/$format/$1"
        ((${#after[@]} > 1)) ||
            bundle "${after[@]}" "$2"/Before_*."$format" >"$seeds/$format/$1_both"
    done
}

for archive in "$source"/samples/dumps/{dyn_loop_tail,matmul_bias_relu}.tar.zst; do
    cmake -E tar xf "$archive"
done
find . -name '*TENSOR___entry__*' -prune -exec rm -r {} +
for pass in */dump/computation_graph/Strategy_00*/Pass_@(00|05|20|25|29|32|38)_*; do
    add_pass "${pass%%/*}_${pass##*/}" "$pass"
done

fixture=$source/tests/dump/graph/version_1
add_pass fixture "$fixture"/Pass_24_*
cp "$source"/samples/models/traps/*/model.onnx --backup=numbered "$seeds/onnx"
for model in "$source"/samples/models/traps/*; do
    name=${model##*/}
    "$passloupe" compile "$model/model.onnx" --dump changed -o "$name" >/dev/null
    rm -f "$name"/Pass_*/*Health_Report*
    for pass in "$name"/Pass_*_@(ExpandFunction|GenerateMoveOp|InsertSync|CodegenPreproc); do
        add_pass "${name}_${pass##*/}" "$pass"
        "$passloupe" show "$name:${pass##*_}" >"$name/short.tifwkgr"
        bundle "$name/short.tifwkgr" >"$seeds/tifwkgr/${name}_${pass##*/}_short"
    done
    cp "$name"/Pass_*/api_param_* "$seeds/api_params"
done
# ONNX's own tests, which the corpus tests use too, bring every operator.
for model in /usr/share/libonnx-testdata/data/node/*/model.onnx; do
    name=${model%/*}
    cp "$model" "$seeds/onnx/${name##*/}"
    if "$passloupe" show "$model" >short.tifwkgr 2>/dev/null; then
        bundle ./short.tifwkgr >"$seeds/tifwkgr/${name##*/}"
    fi
done
find "$seeds" -type f -size +128k -delete

cat >"$desk/scale.tifwkgr" <<'END'
function scale
input %x : fp32[4,24]
%e = EXP %x
%y = MULS %e SCALAR=0.125
output %y
END
"$passloupe" compile "$desk/scale.tifwkgr" --dump CodegenPreproc -o "$desk/kernel" >/dev/null
cp "$desk"/kernel/Pass_*/api_param_00000_* "$desk/api_params.txt"
cp "$desk/api_params.txt" "$seeds/api_params"

mkdir -p "$desk/loop"
cp -r dyn_loop_tail/dump/{kernel_aicpu,computation_graph/Strategy_00*/Pass_00_*} "$desk/loop"
cp -r dyn_loop_tail/data "$desk/loop_data"
cp ./*/dump/kernel_aicpu/* "$seeds/control_flow"
sed 's/VALUE_loop_idx_i = .*/& if ((VALUE_loop_idx_i == 0)) {\n} else {/; s/.*Stitch(0ULL);/&\n}/' \
    "$desk"/loop/kernel_aicpu/* >"$seeds/control_flow/branch"

"$passloupe" run "$desk/scale.tifwkgr" -o outputs >/dev/null
cp outputs/y.npy dyn_loop_tail/data/w.npy "$seeds/npy"
for type in '<f2' '>f4' '<f8' '|i1' '<u2' '>i8' '|b1'; do
    LC_ALL=C sed "s/<f4/$type/; s/False/True /" outputs/y.npy >"$seeds/npy/${type:1}"
    head -c $((96 * ${type:2})) /dev/zero >>"$seeds/npy/${type:1}"
    truncate -s $((128 + 96 * ${type:2})) "$seeds/npy/${type:1}"
done

for file in "$source"/tests/dump/graph/ge/ge_*; do
    bundle "$file" >"$seeds/ge_text/${file##*/}"
done
bundle "$source"/tests/dump/graph/ge/ge_proto_* >"$seeds/ge_text/history"

# data_dump NAME BYTES HEADER: a file of a GE data dump, with a header in protobuf's text form.
data_dump() {
    protoc-c --encode=pl.ge.Header -I "$source/dump/tensor/ge" ge_dump.proto <<<"$3" >header
    {
        printf '%b\0\0\0\0\0\0\0' "\\x$(printf %x "$(wc -c <header)")"
        cat header
        head -c "$2" <(yes '|{')
    } >"$desk/data_dump/$1.1700000000000001"
}
data_dump Opdebug.Node_OpDebug.9.3 2048 'outputs {dtype: 4 shape {dims: 2048} size: 2048}'
task=0
for layout in '2 [2,19] [2,19]' '3 [1,2,2,1,16] [1,19,2,1]' '4 [2,1,16,16] [2,3,2,1]' \
    '29 [2,1,16,16] [5,19]' '0 [1,3,2,4] [1,2,4,3]'; do
    read -r format shape original <<<"$layout"
    tensor="dtype: 2 format: $format shape {dims: $shape} original_shape {dims: $original} size: 1024"
    task=$((task + 1))
    data_dump "Add.a$task.$task.3" 2048 \
        "op_name: 'a$task' inputs {$tensor} outputs {$tensor original {name: 'a$task'}}"
    bundle "$desk/data_dump/Add.a$task."* >"$seeds/data_dump/$task"
done
bundle "$desk"/data_dump/{Opdebug*,Add.a1.*} >"$seeds/data_dump/alarm"
# The newer record starts with a magic number and a flag.
LC_ALL=C sed 's/\(\x80\x10\)|{$/\1ZZZZ\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00/' \
    "$seeds/data_dump/alarm" >"$seeds/data_dump/newer_alarm"
rm "$desk"/data_dump/Opdebug*

"$passloupe" run "$desk/scale.tifwkgr" --dump-tensors "$desk/tensor_dump" >/dev/null
bundle "$desk"/tensor_dump/*.* | sed 's|\ftensor_dump/|\f|' >"$seeds/tensor_dump/scale"

cp "$source"/samples/configs/* "$source"/tests/fuzz/config.json "$seeds/config"
