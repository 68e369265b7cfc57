"""Runs one model at a time under llama-server, which listens on loopback and requires a key."""

import asyncio
import os
import secrets
import socket
from dataclasses import dataclass, replace
from pathlib import Path

from creor.providers.base import Endpoint, ModelSetupError
from creor.providers.http import get_json
from creor.providers.presets import KEY_VARIABLES
from creor.sandbox import supervised_process
from creor.sandbox.programs import find_program

CONTEXT_TOKENS = 32_768  # A model gets this context size unless the user's settings give another.
_START_TIMEOUT_SECONDS = 300
_HEALTH_CHECKS_PER_SECOND = 10


def find_llama_server(root: Path) -> str:
    program = find_program("llama-server", root)
    if not program:
        raise ModelSetupError(
            "A local model needs llama-server on PATH. Install llama.cpp with `brew install "
            "llama.cpp`, `winget install llama.cpp` or `conda install -c conda-forge llama.cpp`."
        )
    return program


@dataclass(frozen=True)
class _LoadedModel:
    file: Path
    context_tokens: int
    base_url: str
    key: str


class LocalServer:
    """Owns the llama-server process, and restarts it when another model is wanted."""

    def __init__(self, root: Path, log: Path) -> None:
        self._root = root
        self._log_path = log
        self._start_lock = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._loaded: _LoadedModel | None = None

    def serves(self, file: Path, tokens: int) -> bool:
        """Return whether the server is running this model, with a context of this size."""
        is_running = self._process is not None and self._process.returncode is None
        if not is_running or self._loaded is None:
            return False
        return self._loaded.file == file and self._loaded.context_tokens == tokens

    async def serve(self, endpoint: Endpoint, file: Path, tokens: int) -> Endpoint:
        """Load the model if necessary, and return the endpoint with its address and key."""
        async with self._start_lock:
            if not self.serves(file, tokens):
                await self.close()
                await self._start(file, tokens)
            assert self._loaded
            return replace(endpoint, base_url=self._loaded.base_url, key=self._loaded.key)

    async def close(self) -> None:
        process = self._process
        self._process = None
        self._loaded = None
        if process:
            await supervised_process.release(process)

    async def _start(self, file: Path, context_tokens: int) -> None:
        port = _free_port()
        key = secrets.token_hex(16)
        argv = [find_llama_server(self._root), "--model", str(file), "--jinja", "--no-webui"]
        argv += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(context_tokens)]
        environment = {
            name: value for name, value in os.environ.items() if name not in KEY_VARIABLES
        }
        environment["LLAMA_API_KEY"] = key
        with self._log_path.open("wb") as log:
            process = await supervised_process.start(argv, environment, log)
        self._process = process

        url = f"http://127.0.0.1:{port}"
        if not await _wait_until_healthy(process, url):
            await self.close()
            log_text = self._log_path.read_text(errors="replace")
            last_line = log_text.strip().rpartition("\n")[2]
            raise ModelSetupError(
                f"llama-server could not load {file.name}: {last_line}. See {self._log_path}."
            )
        self._loaded = _LoadedModel(
            file=file, context_tokens=context_tokens, base_url=f"{url}/v1", key=key
        )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    return port


async def _wait_until_healthy(process: asyncio.subprocess.Process, url: str) -> bool:
    """Return true once the server is ready, or false if it exits or takes too long."""
    endpoint = Endpoint(provider="", model="", base_url=url)
    for _ in range(_START_TIMEOUT_SECONDS * _HEALTH_CHECKS_PER_SECOND):
        if await get_json(endpoint, f"{url}/health"):
            return True
        if process.returncode is not None:
            return False
        await asyncio.sleep(1 / _HEALTH_CHECKS_PER_SECOND)
    return False
