#!/bin/sh
# Runs the Redis server of this folder on a socket of its own, under the load that is named.
set -eu
socket=redis.sock
rm -f $socket
${RUN-} src/redis-server --port 0 --unixsocket $socket --save '' --hz 1 >server.log &
until [ -S $socket ]; do
    kill -0 $!
    sleep 0.1
done
# Sends the commands that an awk program prints, and prints the replies.
ask() { awk "BEGIN { $1 }" | src/redis-cli -s $socket; }
case $1 in
train)
    src/redis-benchmark -s $socket -q -n 200000 -r 10000 -P 32 -c 4 \
        -t set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,mset
    ;;
trial)
    awk 'BEGIN {
        for (i = 0; i < 8000; i++) {
            user = i * 7919 % 2003
            print "SET session:" i, "token" user "\nGET session:" user "\nINCR visits:" user
            print "HSET user:" user, "seen", i "\nZADD board", i % 997, user "\nSADD tags:" i % 50, user
            print "LPUSH jobs job" i "\nRPOP jobs"
        }
    }' | src/redis-cli -s $socket --pipe
    src/redis-cli -s $socket debug digest || true
    ;;
bitmaps)
    ask 'for (i = 0; i < 60; i++) {
        print "SETBIT day" i % 7, 1000003 + i * 7919, "1\nBITOP XOR both day0 day" i % 7
        print "BITOP NOT rest both\nBITCOUNT rest\nBITPOS both 1"
        printf "PFADD seen" i % 3
        for (j = 0; j < 200; j++) printf " user" i * j
        print "\nPFCOUNT seen0 seen1 seen2"
    }'
    ;;
places)
    ask 'for (i = 0; i < 60; i++) {
        printf "GEOADD shops"
        for (j = 0; j < 40; j++) printf " %f %f shop%d", 13 + i / 61, 52 + j / 41, i * 40 + j
        print "\nGEOSEARCH shops FROMLONLAT 13.2 52.5 BYRADIUS 30 km ASC COUNT 50 WITHDIST"
        print "SORT shops ALPHA LIMIT", i, 5
    }'
    ;;
streams)
    ask 'print "XGROUP CREATE log readers 0 MKSTREAM"
    for (i = 1; i <= 1000; i++) {
        print "XADD log", i "-1 level", i % 5, "text event" i
        if (i % 10 == 0) print "XREADGROUP GROUP readers me STREAMS log >\nXREVRANGE log + -"
    }'
    ;;
esac
src/redis-cli -s $socket shutdown nosave
wait
