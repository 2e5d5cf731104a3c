# The Debian packages that the project needs, and how they get installed. Sourced by other scripts.
# shellcheck shell=bash disable=SC2034

build_packages=(gcc libc6-dev cmake ninja-build pkg-config libcjson-dev libgraphviz-dev graphviz
    libncurses-dev libprotobuf-c-dev protobuf-c-compiler libopenblas-dev libxxhash-dev)
test_packages=(libcmocka-dev libonnx-testdata tmux)
# Ubuntu's chromium only installs a snap, so there the test of the report's page is skipped.
if ! grep -qs ubuntu /etc/os-release; then
    test_packages+=(chromium)
fi
fuzz_packages=(clang libclang-rt-dev libomp-dev llvm)
bench_packages=(libcmocka-dev python3-onnx python3-numpy time zstd)

# Installs those that are missing. Without apt it only names them.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}
