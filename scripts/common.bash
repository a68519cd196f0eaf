# What the scripts in this folder share. Sourcing it moves to the top of the checkout.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Prints the comment at the top of the running script.
print_usage() {
  sed -n '2,/^$/s/^# \?//p' "scripts/${0##*/}"
}

# Ends the script over an argument that it does not know, which may be a request for help.
reject_argument() {
  if [[ $1 == -h || $1 == --help ]]; then
    print_usage
    exit 0
  fi
  printf '%s: unknown argument %q\n\n' "${0##*/}" "$1" >&2
  print_usage >&2
  exit 2
}

heading() {
  if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
    printf '\n\033[1m== %s\033[0m\n' "$*"
  else
    printf '\n== %s\n' "$*"
  fi
}

# describe_machine BUILD_FOLDER prints what a benchmark's figures depend on.
describe_machine() {
  heading Machine
  echo "$(sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo), $(nproc) cores"
  "${CXX:-c++}" --version | sed -n 1p
  echo "Build type: $(sed -n 's/^CMAKE_BUILD_TYPE:[A-Z]*=//p' "$1/CMakeCache.txt")"
  echo "Temporary files: $(df --output=fstype "${TMPDIR:-/tmp}" | sed -n 2p)"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output" >&2
    return 1
  }
}

# On a terminal, this may ask for a password.
can_be_root() {
  ((EUID == 0)) || sudo -n true 2>/dev/null || { [[ -t 0 ]] && command -v sudo >/dev/null && sudo -v; }
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"
  fi
}

# The Debian packages that building and installing need.
# shellcheck disable=SC2034 # for the scripts that source this
build_packages=(g++ cmake make ninja-build pkg-config lowdown libarchive-dev
  libboost-filesystem-dev libcli11-dev libcurl4-openssl-dev libsimpleini-dev libspdlog-dev
  libxxhash-dev libze-dev libzstd-dev
  nlohmann-json3-dev ocl-icd-opencl-dev opencl-c-headers spirv-headers libexpat1-dev
  libssl-dev libdtl-dev)

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands this, not the shell
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

# make_sid FOLDER PACKAGE...
# Installs Debian sid in the folder, and marks it with .complete.
make_sid() {
  local folder=$1 mirror include
  printf -v include '%s,' "${@:2}"
  if [[ ! -x /usr/sbin/debootstrap ]]; then
    echo "debootstrap is not installed. Run scripts/install-packages."
    return 1
  fi
  if ! can_be_root; then
    echo "debootstrap needs root, and sudo is not available. Ask for the right to use it."
    return 1
  fi
  mirror=$(debian_mirror)
  if [[ -z $mirror ]]; then
    as_root apt-get update -qq && mirror=$(debian_mirror)
  fi
  if [[ -z $mirror ]]; then
    echo "apt's configuration names no Debian mirror. Add one."
    return 1
  fi
  # An interrupted debootstrap may have left /proc mounted inside.
  if mountpoint -q "$folder/proc"; then
    as_root umount "$folder/proc" || return 1
  fi
  # The user gets the files, so that deleting the rig needs no root.
  as_root rm -rf --one-file-system "$folder" &&
    quietly as_root /usr/sbin/debootstrap --variant=minbase --include="${include%,}" \
      sid "$folder" "$mirror" &&
    as_root rm -rf --one-file-system "$folder/dev" "$folder/var/cache/apt" &&
    as_root chown -R "$(id -u):$(id -g)" "$folder" &&
    touch "$folder/.complete"
}
