"""Make requests inside a sandbox, for test_check_agrees.py.

The argument is a JSON list of [kind, target...]. Before each request it runs `true INDEX`, whose
row divides the log. It prints the errno of each request, or 0, as a JSON list.
"""

import json
import os
import socket
import sys


def make(kind, *target):
    try:
        if kind == "exec":
            os.execv(target[0], target)
        elif kind == "connect":
            host, port = target[0].rsplit(":", 1)
            socket.socket().connect((host, int(port)))
        elif kind == "delete":
            os.unlink(target[0])
        else:
            flags = os.O_TRUNC if kind == "overwrite" else os.O_CREAT
            os.open(target[0], os.O_WRONLY | flags, 0o644)
    except OSError as error:
        return error.errno
    return 0


def in_child(function, *args):
    if not (pid := os.fork()):
        os.dup2(os.open("/dev/null", os.O_WRONLY), 1)
        os._exit(function(*args))
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


errors = []
for index, request in enumerate(json.loads(sys.argv[1])):
    in_child(make, "exec", "/usr/bin/true", str(index))
    # An answer can hold for a process and its siblings, so each request has a parent of its own.
    errors.append(in_child(in_child, make, *request))
print(json.dumps(errors))
