"""Finds out how many tokens a model's context holds, and what its tokens cost."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from creor.config.schema import ModelSettings, Price
from creor.protocol.events import Usage
from creor.protocol.host import EditorModels
from creor.providers.base import Endpoint
from creor.providers.context_limits import ask_for_context_limit
from creor.providers.presets import PRESETS

_MIN_USEFUL_CONTEXT_TOKENS = 16_000
_HOW_TO_RAISE_THE_LIMIT = {
    "ollama": "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768.",
    "lmstudio": "Load the model with a longer context.",
    "llama-server": "Start llama-server with -c 32768.",
}


@dataclass(frozen=True)
class ModelInfo:
    """Holds what is known about a model. A field is None if it is unknown."""

    context_limit: int | None = None
    cost_of: Callable[[Usage], float] | None = None  # This returns the cost in dollars.
    warning: str = ""  # This tells the user if the context is too small for an agent.


async def find_model_info(
    endpoint: Endpoint, stated: ModelSettings, editor: EditorModels | None
) -> ModelInfo:
    """Prefer the user's settings, then the published price list, then what the server reports."""
    published = ModelInfo()
    vendor = _vendor_of(endpoint)
    if vendor:
        published = await asyncio.to_thread(_published_facts, vendor, endpoint.model)
    cost_of = partial(_cost_at_price, stated.price) if stated.price else published.cost_of
    known_limit = stated.context_tokens or published.context_limit
    if known_limit:
        return ModelInfo(context_limit=known_limit, cost_of=cost_of)
    limit = await ask_for_context_limit(endpoint, editor)
    warning = ""
    if limit and limit < _MIN_USEFUL_CONTEXT_TOKENS:
        warning = _small_context_warning(endpoint, limit)
    return ModelInfo(context_limit=limit, cost_of=cost_of, warning=warning)


def _vendor_of(endpoint: Endpoint) -> str | None:
    """Return the name under which the price list knows the endpoint's provider."""
    if endpoint.provider == "openai" and endpoint.format == "chat":
        return None  # This is `openai` at another address, where it could be any server at all.
    preset = PRESETS.get(endpoint.provider)
    return preset.vendor if preset else None


def _small_context_warning(endpoint: Endpoint, limit: int) -> str:
    general_advice = f"An agent needs {_MIN_USEFUL_CONTEXT_TOKENS:,} or more."
    advice = _HOW_TO_RAISE_THE_LIMIT.get(endpoint.provider, general_advice)
    return (
        f"{endpoint.name} has a context of only {limit:,} tokens, so it will forget quickly. "
        f"{advice}"
    )


def _cost_at_price(price: Price, usage: Usage) -> float:
    """Return the cost in dollars. A price is given for a million tokens."""
    cached_price = price.input if price.cached is None else price.cached
    cached_cost = usage.cached_tokens * cached_price
    uncached_cost = (usage.input_tokens - usage.cached_tokens) * price.input
    output_cost = usage.output_tokens * price.output
    return (cached_cost + uncached_cost + output_cost) / 1e6


def _published_facts(vendor: str, model: str) -> ModelInfo:
    """Look the model up in the list that is bundled with genai-prices. Nothing is fetched."""
    import genai_prices  # This import is slow, so it waits until it is needed.

    def calculate_price(usage: Usage) -> Any:
        counts = genai_prices.Usage(
            input_tokens=max(usage.input_tokens, usage.cached_tokens + usage.cache_write_tokens),
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
        return genai_prices.calc_price(counts, model, provider_id=vendor)

    def cost_of(usage: Usage) -> float:
        return float(calculate_price(usage).total_price)

    try:
        context_limit = calculate_price(Usage()).model.context_window
    except LookupError:  # The list does not have this model.
        return ModelInfo()
    return ModelInfo(context_limit=context_limit, cost_of=cost_of)
