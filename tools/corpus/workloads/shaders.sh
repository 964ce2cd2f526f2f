#!/bin/sh
# Usage: shaders.sh PATTERN OPTION... Compiles each shader with the glslang of this folder.
set -eu
pattern=$1
shift
for shader in $pattern; do
    # Some have errors on purpose, so only a crash counts as a failure.
    ${RUN-} build/StandAlone/glslang "$@" "$shader" || test $? -lt 7
done
