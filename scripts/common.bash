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
