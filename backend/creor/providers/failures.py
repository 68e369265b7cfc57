"""Turns a provider's error into the exception that says what can be done about it."""

import html
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from creor.protocol.base import CreorError
from creor.providers.base import (
    ContextOverflow,
    Endpoint,
    ModelSetupError,
    NeedsResponses,
    RequestRejected,
    RequestTooLarge,
    TransientError,
)

_CONTEXT_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input|request) (is )?too (long|large)"
    r"|exceeds? (the )?(maximum number of tokens|token limit)|maximum prompt length",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_error")
_PERMANENT = re.compile(r"invalid_(request|prompt|image)|_policy|permission_error")
# OpenAI, Azure and gateways say in these words that Chat Completions will not do.
_NEEDS_RESPONSES = re.compile(
    r"v1/responses|\bresponses (api|endpoint)|chatCompletion operation does not work"
    r"|requested operation is unsupported|not accessible via the /chat/completions",
    re.IGNORECASE,
)
_START_OF_WEB_PAGE = re.compile(r"<(!doctype|html|head|title|body|h1|center|div)\b", re.IGNORECASE)
_PAGE_TITLE = re.compile(r"<(?:title|h1)[^<>]*>([^<]+)", re.IGNORECASE)
_MAX_MESSAGE_CHARS = 500


def mentions_context_overflow(text: str) -> bool:
    return bool(_CONTEXT_OVERFLOW.search(text))


def mentions_images(text: str) -> bool:
    return bool(re.search(r"image|vision|multi-?modal", text, re.IGNORECASE))


def from_stream_error(error: Any) -> CreorError:
    """Return the exception for an error that the server sent in the middle of a reply."""
    message = f"The model failed while replying: {_error_message(error)}"
    whole_error = str(error)
    if mentions_context_overflow(whole_error):
        return ContextOverflow(message)
    if _PERMANENT.search(whole_error) or _NO_CREDIT.search(whole_error):
        return CreorError(message)
    return TransientError(message)


def from_http_error(
    *, status: int, body: Any, headers: Mapping[str, str], endpoint: Endpoint
) -> CreorError:
    """Return the exception for a response whose status is not a success."""
    server_message = _error_message(body)
    summary = f"{endpoint.provider} answered {status}: {server_message.rstrip('.')}."
    if status == 402 or _NO_CREDIT.search(str(body)):
        return CreorError(
            f"{summary} The account has no credit left. Add credit, or choose another model."
        )
    if "anthropic-workspace-id" in server_message:
        return ModelSetupError(f"{summary} Set ANTHROPIC_WORKSPACE_ID to your workspace's id.")
    if status == 403 and _START_OF_WEB_PAGE.search(str(body)):
        return ModelSetupError(
            f"{summary} A gateway or a firewall blocked the request. Check your VPN, the key, "
            "and the provider's `headers`."
        )
    if _is_bad_key(status, server_message):
        return ModelSetupError(f"The API key was refused. {summary} {_how_to_set_key(endpoint)}")
    if status == 413:
        return RequestTooLarge(summary)
    # A rate limit may speak of too many tokens as well.
    if status != 429 and mentions_context_overflow(str(body)):
        return ContextOverflow(summary)
    if endpoint.format == "chat" and status in (400, 404) and _NEEDS_RESPONSES.search(summary):
        return NeedsResponses(summary)
    # OpenRouter and llama-server use these statuses for input that a model does not support.
    if status in (404, 500) and re.search(r"(not |un)support|support image", server_message):
        return RequestRejected(summary)
    if status == 404 or 300 <= status < 400:
        return ModelSetupError(f"{summary} Check the model's name ({endpoint.model}) and base URL.")
    if status in (408, 409, 429) or status >= 500:
        return TransientError(summary, _retry_after_seconds(headers))
    return RequestRejected(summary)


def _error_message(body: Any) -> str:
    """Find the message in an error body, however the server nests it, and make it one line."""
    match body:
        case {"message": str(message), "metadata": {"raw": vendor_error}}:
            # OpenRouter wraps the error of the model's vendor in its own.
            return _error_message(f"{message}: {vendor_error}")
        case [inner, *_] | {"error": inner} | {"message": inner} | {"detail": inner} if inner:
            return _error_message(inner)
    return " ".join(_without_web_page(str(body)).split())[:_MAX_MESSAGE_CHARS]


def _without_web_page(message: str) -> str:
    """Replace the HTML of a gateway's error page with the page's title."""
    start = _START_OF_WEB_PAGE.search(message)
    if not start:
        return message
    before = message[: start.start()].partition("<")[0]
    title = _PAGE_TITLE.search(message)
    if not title:
        return f"{before} a web page"
    return f'{before} a web page with the title "{html.unescape(title[1]).strip()}"'


def _is_bad_key(status: int, server_message: str) -> bool:
    if status == 400:
        return bool(re.search(r"api.key", server_message, re.IGNORECASE))
    return status in (401, 403)


def _how_to_set_key(endpoint: Endpoint) -> str:
    if endpoint.key_variable:
        return f"Set {endpoint.key_variable} to a valid key."
    return "Give this provider a valid key."


def _retry_after_seconds(headers: Mapping[str, str]) -> float | None:
    """Return how long the server asks to wait. `Retry-After` holds either seconds or a date."""
    milliseconds = headers.get("retry-after-ms", "")
    if _is_number(milliseconds):
        return float(milliseconds) * 0.001
    retry_after = headers.get("retry-after", "")
    if _is_number(retry_after):
        return float(retry_after)
    try:
        seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return max(round(seconds), 1)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d+)?", text))
