# shellcheck shell=bash
# What test/install/run and test/install/from-scratch share.
# shellcheck source=test/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/../checks.sh"

here=$root/test/install
work=$build/install-tests

# A folder outside the checkout, for test/install/as-user.
outside=$(mktemp -d)
chmod 755 "$outside"
trap 'rm -rf "$outside"' EXIT

need_privilege() {
    mkdir -p "$outside/probe"
    local status=0
    (cd "$outside/probe" && "$here/as-user" true) || status=$?
    ((status != skipped)) || skip "there is no privilege to hide a folder"
    return $status
}

# Leaves the result of `make dist` in the working folder, as methane.tar.gz.
make_tarball() {
    make -C "$build" dist distdir=methane-under-test
    mv "$build/methane-under-test.tar.gz" methane.tar.gz
}
