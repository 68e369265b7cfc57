"""Runs one model at a time under llama-server, on loopback and behind a key."""

import asyncio
import os
import secrets
import socket
from dataclasses import replace
from pathlib import Path

from creor.providers.base import Endpoint, ModelSetupError
from creor.providers.http import get_json
from creor.providers.presets import KEY_VARIABLES
from creor.sandbox import supervised_process
from creor.sandbox.programs import find_program

CONTEXT_TOKENS = 32_768
_START_SECONDS = 300


def find_llama_server(root: Path) -> str:
    if program := find_program("llama-server", root):
        return program
    raise ModelSetupError(
        "A local model needs llama-server on PATH. Install llama.cpp with `brew install "
        "llama.cpp`, `winget install llama.cpp` or `conda install -c conda-forge llama.cpp`."
    )


class LocalServer:
    def __init__(self, root: Path, log: Path) -> None:
        self._root, self._log = root, log
        self._turnstile = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._served: tuple[tuple[Path, int], str, str] | None = None

    def serves(self, file: Path, tokens: int) -> bool:
        is_alive = self._process and self._process.returncode is None
        return bool(is_alive and self._served and self._served[0] == (file, tokens))

    async def serve(self, endpoint: Endpoint, file: Path, tokens: int) -> Endpoint:
        """The endpoint, with its address."""
        async with self._turnstile:
            if not self.serves(file, tokens):
                await self.close()
                await self._start(file, tokens)
            assert self._served
            return replace(endpoint, base_url=self._served[1], key=self._served[2])

    async def close(self) -> None:
        process, self._process, self._served = self._process, None, None
        if process:
            await supervised_process.release(process)

    async def _start(self, file: Path, tokens: int) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        argv = [find_llama_server(self._root), "--model", str(file), "--jinja", "--no-webui"]
        argv += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(tokens)]
        key, url = secrets.token_hex(16), f"http://127.0.0.1:{port}"
        environment = {n: v for n, v in os.environ.items() if n not in KEY_VARIABLES}
        with self._log.open("wb") as log:
            process = await supervised_process.start(
                argv, environment | {"LLAMA_API_KEY": key}, log
            )
        self._process = process
        for _ in range(_START_SECONDS * 10):
            if await get_json(Endpoint("", "", url), f"{url}/health"):
                self._served = (file, tokens), f"{url}/v1", key
                return
            if process.returncode is not None:
                break
            await asyncio.sleep(0.1)
        await self.close()
        last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise ModelSetupError(f"llama-server could not load {file.name}: {last}. See {self._log}.")
