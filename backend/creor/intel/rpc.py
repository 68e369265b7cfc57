"""Speaks JSON-RPC with a language server that runs as a child process.

This does not use pygls. Importing it would add a third of a second to each unattended run, and its
client rejects ty's capabilities and never reads the child's stderr.
"""

import asyncio
import itertools
import json
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, Self

from creor.protocol.base import CreorError
from creor.protocol.checks import Installer
from creor.sandbox.spawning import Launch

_MAX_MESSAGE_BYTES = 64 * 2**20
_KEPT_STDERR_BYTES = 2_000
_METHOD_NOT_FOUND = -32601
_logger = logging.getLogger(__name__)

# A handler takes the method and parameters of a message from the child, and returns the result.
# It raises `LookupError` for a method that it does not know.
MessageHandler = Callable[[str, Any], Any]


class ServerUnavailable(CreorError):
    """No answer can be had. The text gives the cause as a clause, for use inside a sentence."""

    def __init__(self, cause: str, *, installer: Installer | None = None) -> None:
        super().__init__(cause)
        self.installer = installer  # This is set if installing the server may help.


class RequestRefused(ServerUnavailable):
    """The server answered a request with an error."""

    def __init__(self, code: object, message: str) -> None:
        super().__init__(message)
        self.code = code


class StillLoading(ServerUnavailable):
    """The server is healthy, but it has not finished loading the project."""


class RpcChannel:
    """A child process, and the messages that pass over its stdin and stdout."""

    def __init__(
        self, name: str, process: asyncio.subprocess.Process, handler: MessageHandler
    ) -> None:
        self._name = name
        self._process = process
        self._handler = handler
        self._request_ids = itertools.count(1)
        self._pending: dict[int, asyncio.Future[Any]] = {}
        self.stderr = b""
        # This task ends when the child does, and its result is the cause.
        self.ended: asyncio.Task[str] = asyncio.create_task(self._serve())

    @classmethod
    async def start(cls, name: str, launch: Launch, handler: MessageHandler) -> Self:
        process = await asyncio.create_subprocess_exec(
            *launch.argv,
            cwd=launch.workdir,
            env=launch.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        return cls(name, process, handler)

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: object) -> Any:
        request_id = next(self._request_ids)
        future = asyncio.get_running_loop().create_future()
        self._pending[request_id] = future
        self._send(id=request_id, method=method, params=params)
        try:
            response = await self.wait_unless_ended(future)
        finally:
            if request_id in self._pending:
                del self._pending[request_id]
                self.notify("$/cancelRequest", {"id": request_id})
        error = response.get("error")
        if isinstance(error, dict):
            cause = f"{self._name} says: {error.get('message')}"
            raise RequestRefused(error.get("code"), cause[:300])
        return response.get("result")

    async def wait_unless_ended(self, future: "asyncio.Future[Any]") -> Any:
        """Return the future's result, or raise `ServerUnavailable` if the child ends first."""
        await asyncio.wait([future, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            raise ServerUnavailable(self.ended.result())
        return future.result()

    def kill(self) -> None:
        if self.ended.done():
            return
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def _announce_work(self, token: str, kind: Literal["begin", "end"]) -> None:
        """Report progress in the child's name, since a server at work is not stopped as silent."""
        self._handler("$/progress", {"token": token, "value": {"kind": kind}})

    def _send(self, **message: object) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _serve(self) -> str:
        """Handle the child's messages until it ends, and return why it ended."""
        stderr_reader = asyncio.create_task(self._read_stderr())
        try:
            while True:
                self._dispatch(await self._read_message())
        except (EOFError, OSError):
            cause = "stopped"
        except (ValueError, LookupError, TypeError, AttributeError, asyncio.LimitOverrunError):
            cause = "sent something that is not LSP"
        except Exception:
            _logger.exception("Handling a message from %s failed", self._name)
            cause = "sent a message that could not be handled"
        finally:
            await self._clean_up(stderr_reader)
        last_line = self.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        if last_line:
            return f"{self._name} {cause} ({last_line})"
        return f"{self._name} {cause}"

    async def _clean_up(self, stderr_reader: "asyncio.Task[None]") -> None:
        await asyncio.wait([stderr_reader], timeout=0.1)  # The child may still be saying why.
        self.kill()
        stderr_reader.cancel()
        await asyncio.wait([stderr_reader])
        with suppress(OSError, TimeoutError):
            await asyncio.wait_for(self._process.communicate(b""), 1)

    async def _read_stderr(self) -> None:
        assert self._process.stderr
        try:
            while chunk := await self._process.stderr.read(2**16):
                self.stderr = (self.stderr + chunk)[-_KEPT_STDERR_BYTES:]
        except Exception:
            _logger.exception("Reading the stderr of %s failed", self._name)

    async def _read_message(self) -> dict[str, Any]:
        assert self._process.stdout
        header = await self._process.stdout.readuntil(b"\r\n\r\n")
        size = int(header.lower().partition(b"content-length:")[2].split()[0])
        if size > _MAX_MESSAGE_BYTES:
            raise ValueError(size)
        return dict(json.loads(await self._process.stdout.readexactly(size)))

    def _dispatch(self, message: dict[str, Any]) -> None:
        is_response = "method" not in message
        if is_response:
            if future := self._pending.pop(message["id"], None):
                future.set_result(message)
            return
        try:
            reply = {"result": self._handler(message["method"], message.get("params"))}
        except LookupError:
            reply = {"error": {"code": _METHOD_NOT_FOUND, "message": "Not supported."}}
        if "id" in message:
            self._send(id=message["id"], **reply)
