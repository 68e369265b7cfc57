"""Becomes real `creor` processes by forking, once its imports are done. See `forking.py`."""

import gc
import importlib
import json
import os
import socket
import sys
import threading

from creor.cli.app import main
from creor.protocol.base import Model
from creor.sessions.log import parse
from creor.tools.catalog import TOOLS
from creor.util.start_up import skip_needless_work

LAZY_IMPORTS = (
    "anyio._backends._asyncio",
    "bs4.dammit",
    "creor.cli.history",
    "creor.cli.turn_printer",
    "creor.cli.unattended",
    "creor.lsp.handlers.router",
    "creor.lsp.server",
    "httpcore",
    "rapidfuzz.distance",
    "tree_sitter",
    "tree_sitter_bash",
    "wcmatch.glob",
)


def build_models(base):
    """Build the validators that pydantic would otherwise build in every process."""
    for model in base.__subclasses__():
        model.model_rebuild(force=True)
        build_models(model)


def warm_up():
    """Do now what Creor puts off until it is needed."""
    skip_needless_work()
    for name in LAZY_IMPORTS:
        importlib.import_module(name)
    build_models(Model)
    parse(b"")
    for tool in TOOLS.values():
        tool.spec()
    gc.freeze()
    assert threading.active_count() == 1  # A fork copies only the thread that calls it.


def become_creor(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # These must be new objects, since the old ones remember what kind of file they had.
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = ["creor", *request["arguments"]]
    main()


def serve_request(control, streams):
    """Fork once more. The child becomes Creor, and the parent reports on it."""
    with control.makefile("rw") as channel:
        request = json.loads(channel.readline())
        child = os.fork()
        if child:
            for stream in streams:
                os.close(stream)
            report_on(child, channel)
            os._exit(0)
    control.close()
    become_creor(request, streams)


def report_on(child, channel):
    """Send the child's ID, and then its status.

    The ID stays taken until the test closes the channel, so a late signal hits no other process.
    """
    print(child, file=channel, flush=True)
    end = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    status = end.si_status if end.si_code == os.CLD_EXITED else -end.si_status
    print(status, file=channel, flush=True)
    channel.read()
    os.waitpid(child, 0)


if __name__ == "__main__":
    warm_up()
    requests = socket.socket(fileno=int(sys.argv[1]))
    # Each request brings four descriptors: its control socket, stdin, stdout and stderr.
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            serve_request(socket.socket(fileno=descriptors[0]), descriptors[1:])
        for descriptor in descriptors:
            os.close(descriptor)
