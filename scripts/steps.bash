# Lets a script run all its checks and name the failed ones at the end.

failed_steps=()

# step NAME COMMAND...
step() {
    local name=$1 start=$SECONDS
    shift
    printf '\n== %s\n' "$name"
    if "$@"; then
        printf -- '-- passed in %d s: %s\n' $((SECONDS - start)) "$name"
    else
        failed_steps+=("$name")
    fi
}

finish() {
    if ((${#failed_steps[@]})); then
        printf 'FAILED: %s\n' "${failed_steps[@]}" >&2
        exit 1
    fi
}
