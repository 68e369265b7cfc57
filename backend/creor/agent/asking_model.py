"""One request to the model, sent again while its failures look like passing ones."""

import asyncio
from collections.abc import Callable

from creor.protocol.base import CreorError
from creor.protocol.events import Event, Retry, TextDelta
from creor.protocol.messages import ModelRequest, Reply
from creor.providers.base import PassingError, Provider

_WAITS = (0.5, 2.0, 6.0)
LONGEST_WAIT_SECONDS = 60


async def ask_model(
    provider: Provider, request: ModelRequest, show: Callable[[Event], None]
) -> Reply:
    waits = iter(_WAITS)
    while True:
        try:
            return await provider.reply(request, lambda text: show(TextDelta(text=text)))
        except PassingError as error:
            if (usual := next(waits, None)) is None:
                raise CreorError(
                    f"{error} It failed {len(_WAITS) + 1} times. Try again later."
                ) from error
            seconds = error.retry_after or usual
            if seconds > LONGEST_WAIT_SECONDS:
                raise CreorError(f"{error} It asks to wait {seconds:g} seconds.") from error
            show(Retry(cause=str(error), seconds=seconds))
            await asyncio.sleep(seconds)
