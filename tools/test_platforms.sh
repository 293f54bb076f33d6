#!/usr/bin/env bash
# Tests the platforms that are named as arguments. `make test-platforms` runs this, and
# docs/platforms.md says what it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=$PWD/.venv/bin
packages=$("$venv/python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")
# QEMU 7 aborts when a process that has threads forks, and the child starts one.
emulated=(-k "not after_a_fork")

# Installs pixgraph alone in $folder/site. Arguments go to pip.
install_pixgraph() {
  rm -rf "$folder/site"
  "$venv/pip" install -q --no-deps --no-build-isolation --target "$folder/site" "$@" .
}

# Writes $folder/python, which runs a command with pixgraph and a folder of its dependencies.
# Tests start sys.executable, so that is the script too.
write_python() {
  cat >"$folder/python" <<END
#!/usr/bin/env bash
export PYTHONPATH=$folder/site:$1 PYTHONEXECUTABLE=$folder/python
exec ${@:2} -S "\$@"
END
  chmod +x "$folder/python"
}

# Prints a hash of what each of the fuzzer's seeds computes.
hashes() {
  (cd fuzz && "$1" -c "import native, zlib
for seed in native.seeds(3000): print(zlib.crc32(native.results(seed)))")
}

# Runs the native tests, if $folder/python has the kernels $1. Other arguments go to pytest.
test_kernels() {
  "$folder/python" -m pixgraph --version | grep "with $1"
  diff <(echo "$expected") <(hashes "$folder/python")
  echo "The results have the same bits."
  "$folder/python" -m pytest -q -p no:cacheprovider tests/native "${@:2}"
}

test_clang() {
  CXX=clang++ install_pixgraph -C build-dir="$folder/build" -C cmake.define.CMAKE_CXX_FLAGS=-Werror
  "$venv/python" tools/check_kernel_symbols.py "$folder/build"
  write_python "$packages" "$venv/python"
  test_kernels "x86-64\|neon"
}

test_no_avx() {
  install_pixgraph -C build-dir=build/native
  write_python "$packages" qemu-x86_64 -cpu Nehalem "$venv/python"
  test_kernels "x86-64 kernels" "${emulated[@]}"
}

# Unpacks Debian's arm64 Python in $1. Nothing is installed in the system.
unpack_arm_python() {
  mkdir -p "$folder"/apt/{lists,archives}/partial
  touch "$folder/apt/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o Dir::State="$folder/apt" -o Dir::State::status="$folder/apt/status"
    -o Dir::Cache="$folder/apt")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
  for package in "$folder"/apt/archives/*.deb; do dpkg -x "$package" "$1"; done
}

test_aarch64() {
  local root=$folder/root
  [[ -d $root ]] || unpack_arm_python "$root"
  local headers=("$root"/usr/include/python3.*)
  CXX=aarch64-linux-gnu-g++ install_pixgraph -C build-dir="$folder/build" \
    -C cmake.define.CMAKE_SYSTEM_NAME=Linux -C cmake.define.CMAKE_SYSTEM_PROCESSOR=aarch64 \
    -C cmake.define.CMAKE_CXX_FLAGS="-Werror -I${headers[0]} -idirafter $root/usr/include"
  mv "$folder"/site/pixgraph/_native{.*.so,.so} # Its name had this machine's architecture.
  rm -rf "$folder/packages"
  "$venv/pip" install -q --target "$folder/packages" --only-binary :all: \
    --python-version "${headers[0]##*python}" --platform manylinux2014_aarch64 \
    --platform manylinux_2_28_aarch64 --group test \
    -r <(sed -n "/extra ==/!s/^Requires-Dist: //p" "$folder"/site/pixgraph-*.dist-info/METADATA)
  write_python "$folder/packages" env PYTHONHOME="$root/usr" \
    qemu-aarch64 -cpu cortex-a72 -L "$root" "$root/usr/bin/python3"
  test_kernels neon "${emulated[@]}"
}

# A fresh environment, with no program on its PATH but uname, which CMake calls.
test_no_compiler() {
  rm -rf "$folder"
  "$venv/python" -m venv "$folder"
  ln -s "$(command -v uname)" "$folder/bin"
  env -u CXX PATH="$folder/bin" pip install -q .
  "$folder/bin/pixgraph" --version | grep "with portable kernels"
  (cd "$folder" && bin/pixgraph demo)
  if CXX=false "$folder/bin/pip" install -q . 2>"$folder/refusal.txt"; then
    echo "A compiler that fails was taken for none." >&2
    return 1
  fi
  grep "native kernels did not build" "$folder/refusal.txt"
}

expected=$(hashes "$venv/python")
for platform in "$@"; do
  echo "== $platform"
  folder=$PWD/build/platforms/$platform
  mkdir -p "$folder"
  "test_${platform//-/_}"
done
