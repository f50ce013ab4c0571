# shellcheck shell=bash
# Functions that install dependencies. Each does nothing if its part is there, and uses sudo only for apt.

llvm=${MLIR_SYS_220_PREFIX:-/usr/lib/llvm-22}
# gpu-opt looks here for toolkits by itself.
data=${XDG_DATA_HOME:-$HOME/.local/share}/gpu-opt
cuda_version=13.2.51

say() { printf '%s\n' "$*" >&2; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

apt_install() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *' installed' ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        say "error: install the equivalents of these Debian packages: ${missing[*]}"
        return 1
    fi
    say "installing ${missing[*]}"
    # One unreachable third-party source fails the update, though the rest of it worked.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

install_llvm() {
    # An LLVM that is not Debian's is the user's to complete.
    [[ $llvm == /usr/lib/llvm-22 ]] || return 0
    apt_install g++ libmlir-22-dev mlir-22-tools llvm-22-dev liblld-22-dev libclang-22-dev libclang-common-22-dev \
        libpolly-22-dev libzstd-dev zlib1g-dev libxml2-dev libz3-dev libffi-dev
}

# A private Python environment, so that nothing is added to the user's own.
pip_install() {
    if ! "$data/venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python3 -c 'import ensurepip, venv' 2>/dev/null || apt_install python3 python3-venv ca-certificates
        python3 -m venv --clear "$data/venv"
    fi
    "$data/venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# Fills the folder $1 from NVIDIA's wheels. It appears only when complete, so an interrupted run can be repeated.
install_wheels() {
    local folder=$1 staging
    shift
    say "installing $* in $folder"
    mkdir -p "$data"
    staging=$(mktemp -d "$data/staging.XXXXXX")
    pip_install --no-deps --target "$staging" "${@/%/==$cuda_version}"
    rm -rf "$folder"
    mv "$staging/nvidia/cu13" "$folder"
    rm -rf "$staging"
}

# Fills the folder $1 from conda-forge. This needs no conda: the rattler library does the work.
install_conda_packages() {
    say "installing ${*:2} in $1"
    pip_install 'py-rattler>=0.20,<1'
    "$data/venv/bin/python" scripts/conda_install.py "$@"
}

# Fills the folder $1 from one Debian package, without what that depends on.
unpack_deb() {
    local staging
    say "unpacking $2 in $1"
    mkdir -p "$data"
    staging=$(mktemp -d "$data/staging.XXXXXX")
    apt-cache show "$2" >/dev/null 2>&1 || as_root apt-get update -qq || true
    (cd "$staging" && apt-get download -qq "$2" 2>/dev/null && dpkg-deb --extract ./*.deb files)
    rm -rf "$1"
    mv "$staging/files/usr" "$1"
    rm -rf "$staging"
}

has_file() {
    local path
    for path; do [[ ! -e $path ]] || return 0; done
    return 1
}

install_own_cuda() {
    has_file "$data/cuda/bin/ptxas" || install_wheels "$data/cuda" nvidia-cuda-nvcc nvidia-nvvm
}

install_own_rocm() {
    has_file "$data/rocm/lib/amdgcn/bitcode/ocml.bc" || install_conda_packages "$data/rocm" --no-deps rocm-device-libs=6.4.3
}

# Leaves alone a toolkit that is in one of the usual places.
install_toolkits() {
    local cuda=${CUDA_ROOT:-${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}} rocm=${ROCM_PATH:-/opt/rocm}
    { has_file "$cuda/bin/ptxas" && has_file "$cuda/nvvm/libdevice/libdevice.10.bc"; } || install_own_cuda
    has_file "$rocm"/{,lib/}amdgcn/bitcode/ocml.bc || install_own_rocm
}

# The tests judge output with other people's tools, at the versions that they were written against.
install_test_tools() {
    [[ $llvm != /usr/lib/llvm-22 ]] || apt_install llvm-22 llvm-22-tools clang-22 clang-tools-22 lld-22 python3 python3-numpy
    apt_install make redis-server strace
    install_own_cuda
    install_own_rocm
    has_file "$data/cuda-tools/bin/cuobjdump" || install_wheels "$data/cuda-tools" nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm
    has_file "$data/cuda-runtime/include/cuda.h" || install_wheels "$data/cuda-runtime" nvidia-cuda-runtime
    has_file "$data/hip-headers/include/hip" || unpack_deb "$data/hip-headers" libamdhip64-dev
    has_file "$data/drivers/lib/libamdhip64.so" ||
        install_conda_packages "$data/drivers" hip-runtime-amd=6.3.3 cuda-compat-impl=595.45.04
    install_python_packages
    install_rust_source
    export CUDA_ROOT=$data/cuda ROCM_PATH=$data/rocm AMD_COMGR=$data/drivers/lib/libamd_comgr.so
    export CUDA_HEADERS=$data/cuda-runtime/include HIP_HEADERS=$data/hip-headers/include VENDOR_DRIVERS=$data/drivers
    export PATH=$llvm/bin:$data/cuda/bin:$data/cuda-tools/bin:$PATH
}

# What the Python package needs, and what its tests do.
install_python_packages() {
    has_file "$data/venv/bin/pytest" ||
        pip_install 'numpy>=2,<3' 'tqdm>=4.66' 'ml_dtypes>=0.5' 'distributed>=2025.1' 'pytest>=8,<10'
}

# Lets cargo build `core` for the GPU targets with the stable compiler, from source of that compiler's version.
install_rust_source() {
    local version source
    source=$(rustc --print sysroot)/lib/rustlib/src/rust/library
    if [[ ! -d $source ]]; then
        read -r _ version _ < <(rustc --version)
        source=$data/rust-src-$version/lib/rustlib/src/rust/library
        has_file "$source" || install_conda_packages "$data/rust-src-$version" --no-deps "rust-src=$version"
    fi
    export RUST_SOURCE=$source
}

install_linters() {
    apt_install shellcheck
    install_python_packages
    has_file "$data/venv/bin/mypy" || pip_install 'py-rattler>=0.20,<1' 'ruff>=0.12,<1' 'mypy>=1.17,<3' types-tqdm
}

# Prints the example kernels as one input for `--split-input-file`.
join_examples() {
    local example
    for example in examples/kernels/*.mlir; do
        cat "$example" && echo '// -----'
    done | sed '$d'
}

# Makes the folder $2 one from which Python can import the package, with the native module $1.
lay_out_package() {
    rm -rf "$2/gpu_opt"
    mkdir -p "$2/gpu_opt"
    ln -s "$PWD"/python/gpu_opt/*.py "$2/gpu_opt"
    ln -s "$1" "$2/gpu_opt/_native.abi3.so"
}
