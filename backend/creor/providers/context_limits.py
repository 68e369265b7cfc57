"""Asks a server how large its model's context is. Each kind of server reports it differently."""

from typing import Any

from creor.protocol.host import EditorModels
from creor.providers.base import Endpoint
from creor.providers.http import get_json
from creor.providers.presets import EDITOR, LOCAL

# Servers use these names for the limit in their lists of models. The first one that is set wins.
_LIMIT_FIELDS = (
    "loaded_context_length",
    "context_length",
    "max_model_len",
    "max_context_length",
    "context_window",
    "max_input_tokens",
)


async def ask_for_context_limit(endpoint: Endpoint, editor: EditorModels | None) -> int | None:
    """Return the limit in tokens, or None if the server or the editor does not report one."""
    if endpoint.provider == EDITOR:
        return await _ask_editor(editor, endpoint.model)
    try:
        limit = await _ask_server(endpoint)
    except (LookupError, TypeError, AttributeError):  # The answer was missing or had another shape.
        return None
    if isinstance(limit, int) and limit > 0:
        return limit
    return None


async def _ask_editor(editor: EditorModels | None, model_id: str) -> int | None:
    if not editor:
        return None
    for model in await editor.offered():
        if model.id == model_id:
            return model.context_tokens
    return None


async def _ask_server(endpoint: Endpoint) -> Any:
    server_url = endpoint.base_url.removesuffix("/v1")
    if endpoint.provider in ("llama-server", LOCAL):
        properties = await get_json(endpoint, f"{server_url}/props")
        return properties["default_generation_settings"]["n_ctx"]
    if endpoint.provider == "ollama":
        return await _ask_ollama(endpoint, server_url)
    if endpoint.provider == "lmstudio":
        model = await _listed_model(endpoint, f"{server_url}/api/v0/models")
        return model.get("loaded_context_length")
    model = await _listed_model(endpoint, f"{endpoint.base_url}/models")
    for field in _LIMIT_FIELDS:
        if model.get(field):
            return model[field]
    return None


async def _ask_ollama(endpoint: Endpoint, server_url: str) -> Any:
    # Ollama lists a model here only while the model is loaded.
    loaded = await get_json(endpoint, f"{server_url}/api/ps")
    for model in loaded["models"]:
        if model["name"] in (endpoint.model, f"{endpoint.model}:latest"):
            return model["context_length"]
    return None


async def _listed_model(endpoint: Endpoint, url: str) -> Any:
    listing = await get_json(endpoint, url)
    models_by_id = {model["id"]: model for model in listing["data"]}
    return models_by_id[endpoint.model]
