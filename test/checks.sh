# shellcheck shell=bash
# What the test scripts share: running and counting checks, and telling which MPI a job loaded.
# The script sets `work` to the folder that its checks may fill.
# shellcheck source=maint/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../maint/common.sh"

work=
passed=0 failed=0
readonly skipped=77

# A job on one node opens no port, and this keeps any other on loopback.
eval "$(PYTHONPATH=$root/maint python3 -Bc 'from placements import LOOPBACK
for name, value in LOOPBACK.items(): print(f"export {name}={value}")')"

# check NAME COMMAND...
# Runs it in a fresh folder, where its output goes to the file "output". The first command that
# fails ends the check. The status $skipped skips it, for the reason that it printed last.
check() {
    local folder=$work/$1 status
    rm -rf "$folder"
    mkdir -p "$folder"
    set +e # As a condition, the check would run without `set -e`.
    (
        set -eE
        trap 'echo "failed: $BASH_COMMAND" >&2' ERR
        cd "$folder"
        "${@:2}"
    ) >"$folder/output" 2>&1 </dev/null
    status=$?
    set -e
    case $status in
        0) echo "ok    $1" && passed=$((passed + 1)) ;;
        "$skipped") echo "skip  $1: $(tail -n 1 "$folder/output")" ;;
        *)
            echo "FAIL  $1"
            tail -n 15 "$folder/output" | sed 's/^/    /'
            failed=$((failed + 1))
            ;;
    esac
}

skip() {
    echo "$*"
    exit $skipped
}

finish() {
    echo "$passed passed, $failed failed"
    ((failed == 0))
}

# fails_with TEXT COMMAND...: the command must fail, and say that.
fails_with() {
    local said status=0
    said=$("${@:2}" 2>&1) || status=$?
    echo "$said"
    ((status != 0)) && [[ $said == *"$1"* ]]
}

# job_loads FOLDER RANKS COMMAND...
# Runs the job, and has the dynamic linker tell which libraries it started. Every rank must have
# started the libmpi in FOLDER, and no process an MPI library from anywhere else.
job_loads() {
    local folder ranks=$2 loaded
    folder=$(realpath -e -- "$1")
    rm -f linker.*
    LD_DEBUG=libs LD_DEBUG_OUTPUT=$PWD/linker timeout --kill-after=5 300 "${@:3}" || return
    loaded=$(sed -n 's|.*calling init: \(.*/libmpi[^/]*\)$|\1|p' linker.* |
        xargs -r -d '\n' realpath)
    printf 'MPI libraries loaded:\n%s\n' "$loaded"
    [[ $(grep -cF "$folder/libmpi.so." <<<"$loaded") == "$ranks" ]] &&
        ! grep -qvF "$folder/libmpi" <<<"$loaded"
}
