#!/bin/sh
# Usage: search.sh JOB RIPGREP. Searches a source tree in several ways.
set -eu
rg=$2
search() { ${RUN-} "$rg" --no-ignore-parent --no-config --sort path "$@"; }
cd "$(dirname "$0")"
case $1 in
train)
    for _ in $(seq 30); do
        search -n 'def \w+\(self' python/Lib
        search -ni -C2 'error|warning|fail' python/Doc
        search --json '\bPy[A-Z]\w+_\w+' python/Objects
        search -o -r "\$2 \$1" '(\w+) = (\w+)' python/Python
        search -c -w -g '*.py' '[a-z]{4}' python/Tools
    done
    ;;
trial)
    search -n -B1 'size_t \w+\(' zstd/lib
    search --json -i 'window|offset' zstd/lib | grep -v '"elapsed"'
    search -o -r "\$1" '(\w+)->\w+' -g '*.c' zstd/programs
    ;;
multiline) search --multiline --vimgrep --color always '(?s)/\*.*?\*/' zstd/lib/compress ;;
utf-16) search --count-matches '\p{Greek}{30}\b' utf-16.txt ;;
words) search --fixed-strings --file words.txt --invert-match --byte-offset trial.md ;;
esac
