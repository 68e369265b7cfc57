"""Becomes real `creor` processes by forking, once its imports are done. See `forking.py`."""

import gc
import json
import os
import socket
import sys
import threading

from creor.cli.app import main
from creor.protocol.base import Model
from creor.sessions.log import parse
from creor.tools.catalog import TOOLS


def build_models(kind):
    for each in kind.__subclasses__():
        each.model_rebuild(force=True)
        build_models(each)


def warm_up():
    import bs4.dammit  # noqa: F401
    import httpcore  # noqa: F401
    import rapidfuzz.distance  # noqa: F401
    import wcmatch.glob  # noqa: F401

    build_models(Model)
    parse(b"")
    for tool in TOOLS.values():
        tool.spec()
    gc.freeze()
    assert threading.active_count() == 1


def become_creor(order, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # New objects, since the old ones remember what kind of file they had.
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    sys.argv = ["creor", *order["arguments"]]
    main()


def attend(line, streams):
    """Says the process's id and then its status. The id stays taken until the line is closed."""
    with line.makefile("rw") as text:
        order = json.loads(text.readline())
        if child := os.fork():
            for stream in streams:
                os.close(stream)
            print(child, file=text, flush=True)
            end = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
            sign = 1 if end.si_code == os.CLD_EXITED else -1
            print(sign * end.si_status, file=text, flush=True)
            text.read()
            os.waitpid(child, 0)
            os._exit(0)
    line.close()
    become_creor(order, streams)


if __name__ == "__main__":
    warm_up()
    orders = socket.socket(fileno=int(sys.argv[1]))
    while descriptors := socket.recv_fds(orders, 1, 4)[1]:
        if os.fork() == 0:
            orders.close()
            attend(socket.socket(fileno=descriptors[0]), descriptors[1:])
        for each in descriptors:
            os.close(each)
