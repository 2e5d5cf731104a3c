#!/usr/bin/env bash
# ./build.sh        builds an optimised build/passloupe
# ./build.sh demo   builds, compiles a sample model, and bisects a faulty sample dump
# ./build.sh test   builds and runs the tests; PASSLOUPE_CORPUS may name a folder of real inputs
# ./build.sh bench  measures speed and memory; takes --help, and PASSLOUPE_CORPUS too
# ./build.sh fuzz [SECONDS [TARGET...]]
#                   fuzzes the readers, each for 600 s by default
# ./build.sh coverage
#                   prints the share of lines that the tests run, without the real inputs
# Arguments of the others go to CMake, such as -DPASSLOUPE_WERROR=ON.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

# configure FOLDER [CMAKE OPTIONS]
configure() {
    cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}

build() {
    install_packages "${build_packages[@]}"
    configure build "$@"
    cmake --build build --target installable
}

# Prints the folder of real inputs, if there is one.
find_corpus() {
    local corpus=${PASSLOUPE_CORPUS:-../shared/data}
    if [[ -d $corpus ]]; then
        realpath "$corpus"
    elif [[ -v PASSLOUPE_CORPUS ]]; then
        echo "build.sh: PASSLOUPE_CORPUS is $corpus, which is not a folder" >&2
        exit 2
    fi
}

# Unit tests run under ASan and UBSan. The corpus is gigabytes, so it gets the optimised build.
run_tests() {
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    local corpus
    corpus=$(find_corpus)
    configure build -DPASSLOUPE_TESTS=ON -DPASSLOUPE_CORPUS="$corpus" "$@"
    configure build/sanitize -DPASSLOUPE_TESTS=ON -DPASSLOUPE_SANITIZE=ON \
        -DCMAKE_BUILD_TYPE=Debug "$@"
    cmake --build build/sanitize --target unit_tests
    cmake --build build --target corpus_tests
    (cd build/sanitize && ctest --parallel "$(nproc)" --output-on-failure --label-exclude corpus)
    (cd build && ctest --parallel "$(nproc)" --output-on-failure --label-regex corpus)
}

run_benchmarks() {
    install_packages "${build_packages[@]}" "${bench_packages[@]}"
    local corpus
    corpus=$(find_corpus)
    configure build -DPASSLOUPE_TESTS=ON
    cmake --build build --target installable bench_probe >&2
    # Debian's Python, since that is the one that sees Debian's onnx package.
    /usr/bin/python3 -B tests/bench/bench.py --corpus "$corpus" "$@"
}

fuzz() {
    build
    install_packages "${test_packages[@]}" "${fuzz_packages[@]}"
    CC=clang configure build/fuzz -DPASSLOUPE_FUZZ=ON -DPASSLOUPE_SANITIZE=ON \
        -DCMAKE_BUILD_TYPE=Debug
    cmake --build build/fuzz --target fuzzer
    tests/fuzz/seeds.sh build/passloupe build/fuzz/tests/fuzz
    tests/fuzz/run.sh build/fuzz/tests/fuzz "${1:-600}" "${@:2}"
}

measure_coverage() {
    install_packages "${build_packages[@]}" "${test_packages[@]}" gcovr
    configure build/coverage -DPASSLOUPE_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
        -DCMAKE_C_FLAGS="--coverage -fprofile-update=single" "$@"
    cmake --build build/coverage --target unit_tests corpus_tests
    find build/coverage -name '*.gcda' -delete
    # Threads would race on the counters, and test_limits' `ulimit -f` would cut their files short.
    (cd build/coverage && OMP_NUM_THREADS=1 ctest --parallel "$(nproc)" --output-on-failure \
        --exclude-regex test_limits)
    local room status=0
    for room in engine dump passes viewer; do
        printf '%s ' "$room"
        gcovr --filter "$room/" --fail-under-line 85 --print-summary --gcov-ignore-parse-errors \
            --output "build/coverage/$room.txt" "build/coverage/CMakeFiles/$room.dir" |
            grep lines || status=1
    done
    return $status
}

case ${1:-} in
'' | -D*) build "$@" ;;
demo) build "${@:2}" && scripts/demo.sh ;;
test) run_tests "${@:2}" ;;
fuzz) fuzz "${@:2}" ;;
coverage) measure_coverage "${@:2}" ;;
bench) run_benchmarks "${@:2}" ;;
*)
    sed -n '2,/^set /s/^# //p' build.sh >&2
    exit 2
    ;;
esac
