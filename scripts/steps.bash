# Lets a script run all its checks, and name the failed and the skipped ones at the end.

# The exit status of a check that could not do all its work, as in Automake.
SKIPPED=77

failed_steps=()
skipped_steps=()

# step NAME COMMAND...
step() {
    local name=$1 start=$SECONDS status=0
    shift
    printf '\n== %s\n' "$name"
    SPROF_IN_STEP=1 "$@" || status=$?
    case $status in
    0) printf -- '-- passed in %d s: %s\n' $((SECONDS - start)) "$name" ;;
    "$SKIPPED") skipped_steps+=("$name") ;;
    *) failed_steps+=("$name") ;;
    esac
}

# skip REASON, as a step's command or as the end of one.
skip() {
    printf 'skipped: %s\n' "$1"
    return "$SKIPPED"
}

finish() {
    if ((${#skipped_steps[@]})); then
        printf 'SKIPPED, in whole or in part: %s\n' "${skipped_steps[@]}" >&2
    fi
    if ((${#failed_steps[@]})); then
        printf 'FAILED: %s\n' "${failed_steps[@]}" >&2
        exit 1
    elif ((${#skipped_steps[@]} == 0)); then
        exit 0
    elif [[ ${CI:-} == true ]]; then
        echo "FAILED: with CI=true, no check may be skipped" >&2
        exit 1
    elif [[ ${SPROF_IN_STEP:-} ]]; then
        # The script that runs this one as a step has to list it as skipped too.
        exit "$SKIPPED"
    fi
}
