#!/bin/sh
# Usage: database.sh JOB. Runs the PostgreSQL of this folder as a single process, on a new database.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r data "$work/data"
chmod 700 "$work/data"
"$PYTHON" "$(dirname "$0")/transactions.py" "$1" >"$work/sql"
${RUN-} inst/bin/postgres --single -F -c shared_buffers=16MB -c exit_on_error=on \
    -c log_checkpoints=off -D "$work/data" postgres <"$work/sql"
