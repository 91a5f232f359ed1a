# shellcheck shell=bash
# What every script here starts with: strict mode, the project's folders and a way to fail.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$root/build
# shellcheck disable=SC2034  # used by the scripts that source this file
prefix=$build/install

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Prints the comment that opens the calling script, and exits with the given status.
usage() {
    sed -n '1d; /^#/!q; s/^# \?//p' "$0"
    exit "$1"
}

case ${1-} in -h | --help) usage 0 ;; esac
