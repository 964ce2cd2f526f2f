#!/bin/sh
# Usage: search.sh train|trial RIPGREP. Searches a source tree in several ways.
set -eu
rg=$2
search() { ${RUN-} "$rg" --no-ignore-parent --no-config --sort path "$@"; }
cd "$(dirname "$0")"
if [ "$1" = train ]; then
    for _ in $(seq 30); do
        search -n 'def \w+\(self' python/Lib
        search -ni -C2 'error|warning|fail' python/Doc
        search --json '\bPy[A-Z]\w+_\w+' python/Objects
        search -o -r "\$2 \$1" '(\w+) = (\w+)' python/Python
        search -c -w -g '*.py' '[a-z]{4}' python/Tools
    done
else
    search -n -B1 'size_t \w+\(' zstd/lib
    search --json -i 'window|offset' zstd/lib | grep -v '"elapsed"'
    search -o -r "\$1" '(\w+)->\w+' -g '*.c' zstd/programs
fi
