#!/bin/sh
# Usage: query.sh JOB. Runs the jq of this folder with several filters.
# shellcheck disable=SC2016 # The variables in single quotes are those of jq.
set -eu
input=$(dirname "$0")/$1.json
query() { ${RUN-} ./jq "$@" "$input"; }
case $1 in
train)
    query .
    query -c '[.. | numbers] | sort | {count: length, sum: add, top: .[-5:]}'
    query -c '[.. | objects | keys[]] | group_by(.) | map({key: .[0], value: length}) | from_entries'
    query -r '.. | strings | split(" ") | map(ascii_downcase) | join("-")'
    query -c 'map(objects | with_entries(select(.value != null)))'
    ;;
trial)
    query -c 'map(objects | to_entries | map("\(.key): \(.value | type)"))'
    query -S 'reduce (.. | strings) as $text ({}; .[$text[:2]] += 1)'
    query -c '[.. | arrays | length] | unique'
    ;;
arithmetic)
    input=$(dirname "$0")/floats.json
    query -c '[limit(5000; foreach .[] as $x (0; . / 2 + ($x | sqrt | log); floor % 7))] | min, max'
    ;;
formats)
    input=$(dirname "$0")/escapes.json
    query -r '.[:700][] | [@base64, @uri, (@base64 | @base64d | explode | implode)] | @csv, @sh'
    ;;
esac
