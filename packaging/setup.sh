# shellcheck shell=bash
# Sourced by ./dev. `set_up [GROUP]` installs what is missing: system packages through apt, and Python packages and
# CUDA pieces under .deps. It says what it will install first, on stderr, and is silent when nothing is missing.

packaging=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
deps=$(dirname "$packaging")/.deps
venv=$deps/venv

say() { printf 'dev: %s\n' "$*" >&2; }

# Status 3 is Tilescope's "the machine lacks something".
die() {
  say "$*"
  exit 3
}

# The words of a list file, without its comments.
words_of() {
  [[ ! -f $1 ]] || sed -e 's/#.*//' -e 's/[[:space:]]\+/\n/g' "$1" | sed '/^$/d'
}

# System packages

missing_system_packages() {
  local installed package
  installed=$'\n'$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)$'\n'
  for package in "$@"; do
    [[ $installed == *$'\n'"installed $package"$'\n'* ]] || echo "$package"
  done
}

install_system_packages() {
  local as_root=()
  if [[ $EUID != 0 ]]; then
    command -v sudo >/dev/null ||
      die "installing needs root, and there is no sudo. As root, run: apt-get update && apt-get install $*"
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  # One unreachable third-party source should not stop packages that Debian's own sources have.
  "${apt[@]}" update </dev/null >&2 || say "apt-get update failed; trying with the package lists as they are"
  "${apt[@]}" install -y --no-install-recommends "$@" </dev/null >&2 ||
    die "apt could not install: $*. Check the network and the right to use sudo. On Debian 12, LLVM 22 comes from" \
      "bookworm-security, which must be among apt's sources. With the same software installed another way, set" \
      "TILESCOPE_SKIP_APT=1."
}

# Python packages. A copy of each requirements file inside the environment records that it is installed.

python_packages_are_current() {
  [[ -x $venv/bin/python && -f $venv/$1 && $(<"$venv/$1") == "$(<"$packaging/$1")" ]]
}

pip() { "$venv/bin/python" -m pip --disable-pip-version-check --quiet "$@" </dev/null >&2; }

install_python_packages() {
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    /usr/bin/python3 -m venv --clear "$venv" >&2 || die "could not make $venv. Install python3-venv."
  fi
  pip install -r "$packaging/$1" || die "pip could not install packaging/$1. Check the network and pip's index."
  cp "$packaging/$1" "$venv/$1"
}

# CUDA pieces

declare -A cuda_wheel=([ptxas]=nvidia-cuda-nvcc [nvdisasm]=nvidia-cuda-nvdisasm [libdevice]=nvidia-nvvm)
declare -A cuda_path=([ptxas]=bin/ptxas [nvdisasm]=bin/nvdisasm [libdevice]=nvvm/libdevice/libdevice.10.bc)

toolkit_folders() {
  local tool found
  printf '%s\n' "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda
  for tool in ptxas nvdisasm; do
    if found=$(command -v "$tool"); then dirname "$(dirname "$(readlink -f "$found")")"; fi
  done
}

# Tools from before CUDA 13 count as missing: they do not know the newest targets.
is_usable() {
  [[ -f $2 ]] || return 1
  [[ $1 == libdevice ]] || [[ $("$2" --version 2>/dev/null) =~ release\ ([0-9]+) && ${BASH_REMATCH[1]} -ge 13 ]]
}

has_cuda_piece() {
  local folder
  [[ -f $deps/cuda/${cuda_path[$1]} ]] && return
  while read -r folder; do
    [[ -n $folder ]] && is_usable "$1" "$folder/${cuda_path[$1]}" && return
  done < <(toolkit_folders)
  return 1
}

install_cuda_piece() {
  local wheel=${cuda_wheel[$1]} target=$deps/cuda/${cuda_path[$1]} scratch=$deps/download versions=(13.0) version
  # Not every index has nvdisasm 13.0, and a newer one reads its cubins.
  [[ $1 != nvdisasm ]] || versions+=(13.1 13.2 13.3 13.4 13.5)
  rm -rf "$scratch"
  mkdir -p "$scratch" "$(dirname "$target")"
  for version in "${versions[@]}"; do
    pip install --no-deps --only-binary :all: --target "$scratch/files" "$wheel==$version.*" 2>>"$scratch/log" && break
  done
  local file
  file=$(find "$scratch" -type f -name "$(basename "$target")" -print -quit)
  if [[ -z $file ]]; then
    tail -n 5 "$scratch/log" >&2
    die "could not get $1 from the wheel $wheel. Check the network and pip's index, or set CUDA_HOME to a" \
      "CUDA 13 toolkit that has ${cuda_path[$1]}."
  fi
  [[ $1 == libdevice ]] || chmod +x "$file"
  mv "$file" "$target"
  rm -rf "$scratch"
}

# Servers for the tests. They get package lists of their own, which need no root and are never out of date.

unpack_test_servers() (
  local wanted scratch=$deps/download package
  [[ -z ${TILESCOPE_SKIP_APT:-} && ! -d $deps/servers ]] || return 0
  mapfile -t wanted < <(words_of "$packaging/apt-servers.txt")
  say "will unpack into .deps/servers: ${wanted[*]}"
  rm -rf "$scratch"
  mkdir -p "$scratch/lists/partial" && cd "$scratch" || exit
  local apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
    -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update </dev/null >&2 || true
  "${apt[@]}" download "${wanted[@]}" </dev/null >&2 || die "apt could not download: ${wanted[*]}. Check the network."
  for package in ./*.deb; do dpkg-deb --extract "$package" files; done
  # Slurm's daemons go by the names that Debian's alternatives would give them.
  for package in files/usr/sbin/*-wlm; do ln -s "${package##*/}" "${package%-wlm}"; done
  mv files "$deps/servers"
  rm -rf "$scratch"
)

# Toolchains for the tests. install_test_toolchains PROGRAM fetches them with Tilescope itself, so it follows the build.

install_test_toolchains() {
  local store=$deps/toolchains wanted missing=() id
  mapfile -t wanted < <(words_of "$packaging/toolchains-test.txt")
  for id in "${wanted[@]}"; do
    [[ -d $store/${id/@/-} ]] || missing+=("$id")
  done
  ((${#missing[@]} == 0)) || say "will install from PyPI into .deps/toolchains: ${missing[*]}"
  # Those that are there take no time, and are mended if their Python has gone.
  printf '%s\n' "${wanted[@]}" |
    TILESCOPE_TOOLCHAIN_HOME=$store TILESCOPE_TOOLCHAIN_PATH='' \
      xargs -n 1 -P "${TILESCOPE_JOBS:-$(nproc)}" "$1" toolchains install >/dev/null ||
    die "could not install the toolchains that the tests need; see above."
}

set_up() (
  local group=${1:-} wanted system=() requirements=() pieces=() item
  mkdir -p "$deps" || die "cannot write to the checkout."
  exec 9>"$deps/.lock"
  flock 9

  mapfile -t wanted < <(words_of "$packaging/apt.txt" && words_of "$packaging/apt-$group.txt")
  if [[ -z ${TILESCOPE_SKIP_APT:-} ]]; then
    command -v apt-get >/dev/null ||
      die "set-up needs apt. Install your system's equivalents of these, then set TILESCOPE_SKIP_APT=1: ${wanted[*]}"
    mapfile -t system < <(missing_system_packages "${wanted[@]}")
  fi
  for item in requirements.txt "requirements-$group.txt"; do
    [[ ! -f $packaging/$item ]] || python_packages_are_current "$item" || requirements+=("$item")
  done
  for item in ptxas nvdisasm libdevice; do
    has_cuda_piece "$item" || pieces+=("$item")
  done

  ((${#system[@]} == 0)) || say "will install with apt: ${system[*]}"
  for item in "${requirements[@]}"; do
    say "will install into .deps/venv: $(words_of "$packaging/$item" | xargs)"
  done
  ((${#pieces[@]} == 0)) || say "will take from NVIDIA's wheels into .deps/cuda: ${pieces[*]}"

  ((${#system[@]} == 0)) || install_system_packages "${system[@]}"
  for item in "${requirements[@]}"; do install_python_packages "$item"; done
  for item in "${pieces[@]}"; do install_cuda_piece "$item"; done
  [[ $group != test ]] || unpack_test_servers
)
