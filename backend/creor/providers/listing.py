"""Asks a server which chat models it has."""

import asyncio
import re
from typing import Any

from creor.protocol.base import CreorError
from creor.providers.base import Endpoint, TransientError
from creor.providers.http import get_json, request_json

_NOT_A_CHAT_MODEL = re.compile(
    r"embed|rerank|whisper|tts|dall-e|moderation|realtime|transcribe|image|audio|ocr", re.IGNORECASE
)
_TIMEOUT_SECONDS = 10
_RETRY_DELAYS_SECONDS = (0.5, 2.0)
_LONGEST_WAIT_SECONDS = 5


async def models_if_available(endpoint: Endpoint) -> list[str]:
    """Return the server's models, or none if it does not give them at once."""
    return _chat_models_in(await get_json(endpoint, f"{endpoint.base_url}/models"))


async def models_of(endpoint: Endpoint) -> list[str]:
    """Return the server's models. Retry after a passing failure, and raise the cause of others."""
    url = f"{endpoint.base_url}/models"
    delays = list(_RETRY_DELAYS_SECONDS)
    while True:
        try:
            listing = await request_json(endpoint, url, timeout_seconds=_TIMEOUT_SECONDS)
        except TransientError as error:
            if not delays or (error.retry_after or 0) > _LONGEST_WAIT_SECONDS:
                raise CreorError(
                    f"Creor could not get the list of models. {error} "
                    f"Try again later, or name a model as {endpoint.provider}/MODEL."
                ) from error
            await asyncio.sleep(max(delays.pop(0), error.retry_after or 0))
        else:
            return _chat_models_in(listing)


def _chat_models_in(listing: Any) -> list[str]:
    try:
        names = [str(model["id"]).removeprefix("models/") for model in listing["data"]]
    except (KeyError, TypeError):  # Whatever is at this address, it is not a model server.
        return []
    return [name for name in names if name and not _NOT_A_CHAT_MODEL.search(name)]
