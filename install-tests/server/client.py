"""Ask the server once."""

import socket

with socket.socket(socket.AF_UNIX) as server:
    server.connect("socket")
    assert server.recv(100)
