"""Goes over from Chat Completions to Responses when the server says that its model needs that."""

from dataclasses import replace

from creor.protocol.events import Notice
from creor.protocol.messages import ModelRequest, Reply
from creor.providers.base import Endpoint, ModelSetupError, NeedsResponses, ShowEvent
from creor.providers.chat_completions import ChatCompletionsProvider
from creor.providers.responses import ResponsesProvider


class FormatFallback:
    """Speaks Chat Completions until the server objects, and Responses from then on."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._chat = ChatCompletionsProvider(endpoint)
        self._responses = ResponsesProvider(replace(endpoint, format="responses"))
        self._uses_responses = False
        self._omits_effort = False

    async def reply(self, request: ModelRequest, show: ShowEvent) -> Reply:
        if self._uses_responses:
            return await self._responses.reply(request, show)
        if self._omits_effort:
            request = replace(request, effort=None)
        try:
            return await self._chat.reply(request, show)
        except NeedsResponses as refusal:
            return await self._reply_after(refusal, request, show)

    async def close(self) -> None:
        await self._chat.close()
        await self._responses.close()

    async def _reply_after(
        self, refusal: NeedsResponses, request: ModelRequest, show: ShowEvent
    ) -> Reply:
        try:
            reply = await self._responses.reply(request, show)
        except ModelSetupError as error:  # The gateway does not pass Responses on.
            if not request.effort:
                raise ModelSetupError(f"{refusal} Creor tried Responses too: {error}") from error
            # Some models do take tools as Chat Completions, as long as no effort is set.
            self._omits_effort = True
            show(Notice(text=f"The effort is left out for this model. {refusal}"))
            return await self.reply(request, show)
        self._uses_responses = True
        return reply
