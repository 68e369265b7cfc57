"""JSON-RPC with a child process.

Not pygls: importing it would add a third of a second to each unattended run, and its client
rejects ty's capabilities and never reads the child's stderr.
"""

import asyncio
import itertools
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from creor.protocol.base import CreorError
from creor.sandbox.spawning import Launch

_MAX_MESSAGE_BYTES = 64 * 2**20
_KEPT_STDERR_BYTES = 2_000
_METHOD_NOT_FOUND = -32601

Handler = Callable[[str, Any], Any]


class Unavailable(CreorError):
    """No answer can be had. Its text is the cause, as a clause."""


class RequestRefused(Unavailable):
    def __init__(self, code: object, message: str) -> None:
        super().__init__(message)
        self.code = code


class Channel:
    def __init__(self, name: str, process: asyncio.subprocess.Process, handle: Handler) -> None:
        """`handle` takes what the child sends. It raises `LookupError` for an unknown request."""
        self._name, self._process, self._handle = name, process, handle
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self.stderr = b""
        self.ended: asyncio.Task[str] = asyncio.create_task(self._serve())  # with the cause

    @classmethod
    async def start(cls, name: str, launch: Launch, handle: Handler) -> Self:
        process = await asyncio.create_subprocess_exec(
            *launch.argv,
            cwd=launch.workdir,
            env=launch.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        return cls(name, process, handle)

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: object) -> Any:
        number = next(self._numbers)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        self._send(id=number, method=method, params=params)
        try:
            message = await self.unless_ended(answer)
        finally:
            if self._answers.pop(number, None):
                self.notify("$/cancelRequest", {"id": number})
        if isinstance(error := message.get("error"), dict):
            raise RequestRefused(
                error.get("code"), f"{self._name} says: {error.get('message')}"[:300]
            )
        return message.get("result")

    async def unless_ended(self, awaited: "asyncio.Future[Any]") -> Any:
        await asyncio.wait([awaited, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if not awaited.done():
            raise Unavailable(self.ended.result())
        return awaited.result()

    def kill(self) -> None:
        with suppress(OSError):
            if self.ended.done():
                return
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def _send(self, **message: object) -> None:
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _serve(self) -> str:
        complaints = asyncio.create_task(self._keep_stderr())
        cause = "stopped"
        try:
            while True:
                self._take(await self._read())
        except (EOFError, OSError):
            pass
        except (ValueError, LookupError, TypeError, AttributeError, asyncio.LimitOverrunError):
            cause = "sent something that is not LSP"
        finally:
            await asyncio.wait([complaints], timeout=0.1)
            self.kill()
            complaints.cancel()
            await asyncio.wait([complaints])
            with suppress(OSError, TimeoutError):
                await asyncio.wait_for(self._process.communicate(b""), 1)
        said = self.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        return f"{self._name} {cause}" + f" ({said})" * bool(said)

    async def _keep_stderr(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(2**16):
            self.stderr = (self.stderr + chunk)[-_KEPT_STDERR_BYTES:]

    async def _read(self) -> dict[str, Any]:
        assert self._process.stdout
        header = await self._process.stdout.readuntil(b"\r\n\r\n")
        size = int(header.lower().partition(b"content-length:")[2].split()[0])
        if size > _MAX_MESSAGE_BYTES:
            raise ValueError(size)
        return dict(json.loads(await self._process.stdout.readexactly(size)))

    def _take(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            if answer := self._answers.pop(message["id"], None):
                answer.set_result(message)
            return
        try:
            reply = {"result": self._handle(message["method"], message.get("params"))}
        except LookupError:
            reply = {"error": {"code": _METHOD_NOT_FOUND, "message": "Not supported."}}
        if "id" in message:
            self._send(id=message["id"], **reply)
