"""Sends a streamed request over HTTP. The provider for each wire format builds on this.

Models differ in the optional features that they accept, and no table of models stays true for
long. So a request first uses every feature. If the server rejects it, the feature that the error
mentions is left out and the request is sent again.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Set
from contextlib import aclosing, closing
from dataclasses import dataclass
from typing import ClassVar

from pydantic_core import to_json

from creor.protocol.base import CreorError
from creor.protocol.events import Notice
from creor.protocol.messages import ModelRequest, Reply
from creor.providers.base import (
    Endpoint,
    NeedsResponses,
    RequestRejected,
    ShowEvent,
    TransientError,
)
from creor.providers.call_progress import CallProgress
from creor.providers.history import Json
from creor.providers.http import new_client, post_for_events
from creor.providers.reply_builder import ReplyBuilder


@dataclass(frozen=True)
class OptionalFeature:
    """Describes a part of a request that not every model accepts."""

    error_pattern: str  # This matches the rejections that the feature may have caused.
    notice: str = ""  # The user is told this once the feature is left out.
    stays_disabled: bool = True  # If this is false, the next request tries the feature again.


EFFORT = OptionalFeature(
    r"effort|reasoning|think", notice="This model takes no effort setting, so it was left out."
)
CACHING = OptionalFeature(r"cache_control|prompt_cache_key")


class StreamingProvider(ABC):
    """A subclass implements one wire format: it builds the request and reads the reply."""

    # Requests go to this path, below the endpoint's base URL.
    path: ClassVar[str]
    # The most specific feature comes first. `EFFORT` is common to all formats and is not listed.
    optional_features: ClassVar[tuple[OptionalFeature, ...]]

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._client = new_client(endpoint)
        self._unsupported: set[OptionalFeature] = set()

    @abstractmethod
    def prepare(
        self, request: ModelRequest, disabled: Set[OptionalFeature], show: ShowEvent
    ) -> tuple[Json, ReplyBuilder]:
        """Return the request's body, and the builder that will read the events of its reply."""

    async def reply(self, request: ModelRequest, show: ShowEvent) -> Reply:
        suspects: dict[OptionalFeature, RequestRejected] = {}
        while True:
            disabled = self._unsupported | suspects.keys()
            body, builder = self.prepare(request, disabled, show)
            try:
                with closing(CallProgress(builder, show)) as progress:
                    await self._stream_into(builder, body, progress)
                break
            except NeedsResponses:
                raise  # Its message speaks of the effort, but the format is at fault.
            except RequestRejected as rejection:
                suspect = self._likely_cause(rejection, request, disabled)
                if suspect is None:
                    raise
                suspects[suspect] = rejection
        reply = builder.build(self.endpoint.name, request)
        # Only a successful reply proves that the suspects caused the rejections.
        for feature, cause in suspects.items():
            if feature.stays_disabled:
                self._unsupported.add(feature)
            if feature.notice:
                show(Notice(text=f"{feature.notice} {cause}"))
        return reply

    async def close(self) -> None:
        await self._client.aclose()

    def _likely_cause(
        self, rejection: RequestRejected, request: ModelRequest, disabled: Set[OptionalFeature]
    ) -> OptionalFeature | None:
        """Return the first feature in use that the server's error mentions."""
        features = list(self.optional_features)
        if request.effort:
            features.append(EFFORT)
        for feature in features:
            is_mentioned = re.search(feature.error_pattern, str(rejection), re.IGNORECASE)
            if is_mentioned and feature not in disabled:
                return feature
        return None

    async def _stream_into(self, builder: ReplyBuilder, body: Json, progress: CallProgress) -> None:
        events = post_for_events(
            client=self._client, endpoint=self.endpoint, path=self.path, body=to_json(body)
        )
        async with aclosing(events):
            async for data in events:
                if data == "[DONE]":
                    if builder.finish_reason is None:
                        builder.finish_reason = "complete"
                    continue
                try:
                    builder.handle_event(json.loads(data or "{}"))
                except (ValueError, TypeError, AttributeError, LookupError) as error:
                    raise TransientError(
                        f"The model sent a malformed event: {data[:100]}"
                    ) from error
                progress.note_event()
        if builder.finish_reason is None:
            raise TransientError("The model's reply broke off before its end.")
        builder.end_stream()
        if builder.finish_reason == "filtered":
            explanation = builder.filter_explanation.rstrip(".")
            cause = f": {explanation}" if explanation else ""
            raise CreorError(
                f"The provider's content filter stopped the reply{cause}. "
                "Reword your message, or choose another model."
            )
