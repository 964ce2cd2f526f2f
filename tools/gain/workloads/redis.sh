#!/bin/sh
# Runs the Redis server of this folder on a socket of its own, under the `train` or `trial` load.
set -eu
socket=redis.sock
rm -f $socket
${RUN-} src/redis-server --port 0 --unixsocket $socket --save '' --hz 1 >server.log &
until [ -S $socket ]; do
    kill -0 $!
    sleep 0.1
done
if [ "$1" = train ]; then
    src/redis-benchmark -s $socket -q -n 200000 -r 10000 -P 32 -c 4 \
        -t set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,mset
else
    awk 'BEGIN {
        for (i = 0; i < 8000; i++) {
            user = i * 7919 % 2003
            print "SET session:" i, "token" user "\nGET session:" user "\nINCR visits:" user
            print "HSET user:" user, "seen", i "\nZADD board", i % 997, user "\nSADD tags:" i % 50, user
            print "LPUSH jobs job" i "\nRPOP jobs"
        }
    }' | src/redis-cli -s $socket --pipe
    src/redis-cli -s $socket debug digest || true
fi
src/redis-cli -s $socket shutdown nosave
wait
