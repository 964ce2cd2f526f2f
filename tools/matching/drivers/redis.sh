#!/bin/sh
# Runs the Redis server in this folder under redis-benchmark, on a socket of its own.
set -eu
socket=redis.sock
rm -f $socket
./program --port 0 --unixsocket $socket --save '' >server.log &
server=$!
trap 'kill $server; wait' EXIT
until [ -S $socket ]; do
    kill -0 $server
    sleep 0.1
done
redis-benchmark -s $socket -q -n 100000 -r 10000 -P 16 -c 8 \
    -t set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,lrange_100,mset
