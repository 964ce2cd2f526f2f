# Chooses the LLVM that a script builds for and tests with.

# Newest first.
supported_versions() { sed -n 's/^llvm\([0-9]*\) = .*/\1/p' Cargo.toml | tac; }

# What a plain `cargo build` and the tools assume.
default_version() { sed -n 's/^default = \["llvm\([0-9]*\)"\]/\1/p' Cargo.toml; }

apt_offers() { [[ $(apt-cache madison "$1" 2>/dev/null) ]]; }

# That of LLVM_CONFIG, or else of the newest clang that is installed. Or else one that apt offers:
# rustc's, or the newest.
chosen_version() {
    local version
    if [[ ${LLVM_CONFIG:-} =~ ^llvm-config-([0-9]+)$ ]]; then
        echo "${BASH_REMATCH[1]}"
        return
    elif [[ ${LLVM_CONFIG:-} ]]; then
        version=$("$LLVM_CONFIG" --version) && echo "${version%%.*}"
        return
    fi
    for version in $(supported_versions); do
        command -v "clang-$version" >/dev/null && echo "$version" && return
    done
    # Other distributions have one LLVM, whose tools carry no number.
    version=$(llvm-config --version 2>/dev/null) || true
    supported_versions | grep -x "${version%%.*}" && return
    version=$(rustc -vV 2>/dev/null | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p') || true
    for version in $(supported_versions | grep -x "$version") $(supported_versions); do
        apt_offers "clang-$version" && echo "$version" && return
    done
    default_version
}

# Sets llvm_version, llvm_config, and llvm_features for cargo.
# shellcheck disable=SC2034
choose_llvm() {
    llvm_version=$(chosen_version)
    llvm_config=${LLVM_CONFIG:-llvm-config-$llvm_version}
    if ! command -v "$llvm_config" >/dev/null &&
        [[ $(llvm-config --version 2>/dev/null) == "$llvm_version".* ]]; then
        llvm_config=llvm-config
    fi
    llvm_features=(--no-default-features "--features=sprof/llvm$llvm_version")
    # To set the variable where there is no need would have cargo build the plugin again.
    if [[ $llvm_config == "llvm-config-$(default_version)" ]]; then
        llvm_features=()
    else
        export LLVM_CONFIG=$llvm_config
    fi
}

# Debian's LLVM 19 has lit only as a script among its sources.
find_lit() {
    local bindir lit
    bindir=$("$llvm_config" --bindir) || return
    for lit in "$bindir/lit" "$bindir/../build/utils/lit/lit.py"; do
        [[ -x $lit ]] && echo "$lit" && return
    done
    return 1
}

# run_lit PLUGIN OUTPUT
run_lit() {
    local lit
    lit=$(find_lit) || lit=lit
    "$lit" -sv lit-tests --param "plugin=$1" --param "llvm_bindir=$("$llvm_config" --bindir)" \
        --param "output=$2" --show-unsupported --show-xfail --output "$2.json" || return
    if grep '"code":' "$2.json" | grep -v '"PASS"' >/dev/null; then
        skip "the tests that lit lists above"
    fi
}
