#!/bin/sh
# Usage: query.sh train|trial. Runs the jq of this folder with several filters.
set -eu
input=$(dirname "$0")/$1.json
query() { ${RUN-} ./jq "$@" "$input"; }
if [ "$1" = train ]; then
    query .
    query -c '[.. | numbers] | sort | {count: length, sum: add, top: .[-5:]}'
    query -c '[.. | objects | keys[]] | group_by(.) | map({key: .[0], value: length}) | from_entries'
    query -r '.. | strings | split(" ") | map(ascii_downcase) | join("-")'
    query -c 'map(objects | with_entries(select(.value != null)))'
else
    query -c 'map(objects | to_entries | map("\(.key): \(.value | type)"))'
    query -S 'reduce (.. | strings) as $text ({}; .[$text[:2]] += 1)'
    query -c '[.. | arrays | length] | unique'
fi
