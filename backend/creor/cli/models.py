"""Runs `creor models` and `creor download`."""

import asyncio
import sys

from creor.cli.current_folder import current_config
from creor.cli.terminal import printable
from creor.config.home import find_home
from creor.providers.local.download import download, look_up
from creor.providers.local.files import DEFAULT_MODEL, locate
from creor.providers.presets import LOCAL
from creor.providers.selection import ModelChoice, ModelSelector


def list_models() -> None:
    selector = ModelSelector(ModelChoice(), current_config(), find_home())
    for name in asyncio.run(selector.available()):
        print(printable(name))


def download_model(name: str) -> None:
    model = name.removeprefix(f"{LOCAL}/") or DEFAULT_MODEL
    file = locate(model, find_home())

    def report(text: str) -> None:
        # On a terminal, each report overwrites the one before it.
        ending = "\x1b[K\r" if sys.stderr.isatty() else "\n"
        print(text, end=ending, file=sys.stderr, flush=True)

    async def fetch(url: str) -> None:
        await download(await look_up(url), file.path, report)

    if file.url and not file.path.exists():
        asyncio.run(fetch(file.url))
    print(printable(f"{LOCAL}/{model} is in {file.path}."))
