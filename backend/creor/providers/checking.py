"""Tests the connection to a model, for the editor's set-up form."""

import asyncio

from creor.protocol.base import CreorError
from creor.protocol.host import EditorModels
from creor.protocol.messages import ModelRequest, Prompt, ToolSpec
from creor.providers.base import Endpoint
from creor.providers.connecting import connect
from creor.providers.listing import models_of

_TIMEOUT_SECONDS = 60
# The request has a tool, because some servers fail only on requests with tools.
_REQUEST = ModelRequest(
    system="This is a test of the connection.",
    items=[Prompt(turn="", prompt="Answer with the word OK.")],
    tools=[ToolSpec("wait", "Do nothing.", {"type": "object", "properties": {}})],
)


async def check_server(endpoint: Endpoint) -> None:
    """Raise if the server is out of reach or refuses the key. This costs no tokens."""
    if endpoint.base_url:
        await models_of(endpoint)


async def check_model(endpoint: Endpoint, editor: EditorModels | None) -> None:
    """Send the model one short request, and raise if it fails."""
    provider = connect(endpoint, editor)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await provider.reply(_REQUEST, lambda _: None)
    except TimeoutError:
        raise CreorError(
            f"{endpoint.name} did not answer within {_TIMEOUT_SECONDS} seconds. "
            "If it is still loading, try again."
        ) from None
    finally:
        await provider.close()
