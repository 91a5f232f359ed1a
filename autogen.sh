#!/bin/sh
# Generates configure and Makefile.in in a fresh clone.
set -eu
cd "$(dirname "$0")"

for package in autoconf automake; do
    if ! command -v "$package" >/dev/null; then
        echo "autogen.sh: $package is missing: install the package $package" >&2
        exit 1
    fi
done
autoreconf --install
