"""Chooses the model: the one that was named, else the first that this machine offers."""

import asyncio
import os
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

import httpx

from creor.config.layers import Config
from creor.protocol.base import ConfigError
from creor.providers.base import Endpoint, ModelSetupError
from creor.providers.http import new_client
from creor.providers.presets import KEY_VARIABLES, PRESETS, Preset

_PROBE_SECONDS = 1.5


class NoModelError(ModelSetupError, ConfigError):
    pass


@dataclass(frozen=True)
class ModelChoice:
    """What a flag or the editor's set-up chose. It beats the environment."""

    model: str | None = None
    keys: dict[str, str] = field(default_factory=dict, repr=False)  # by provider
    base_urls: dict[str, str] = field(default_factory=dict)  # by provider


def secret_variables(config: Config) -> frozenset[str]:
    return KEY_VARIABLES | {p.api_key_env for p in config.providers.values() if p.api_key_env}


def _known_providers(choice: ModelChoice, config: Config) -> dict[str, Preset]:
    providers = {name: _from_environment(preset) for name, preset in PRESETS.items()}
    for name, settings in config.providers.items():
        preset = providers.get(name, Preset(name, ""))
        key_variable = settings.api_key_env or preset.key_variable
        providers[name] = replace(preset, base_url=settings.base_url, key_variable=key_variable)
    for name, url in choice.base_urls.items():
        providers[name] = replace(providers.get(name, Preset(name, "")), base_url=url)
    return providers


def _from_environment(preset: Preset) -> Preset:
    url = os.environ.get(preset.url_variable or "", "").strip().rstrip("/")
    if not url:
        return preset
    if "://" not in url:  # as OLLAMA_HOST is usually written
        port = "" if ":" in url else f":{urlsplit(preset.base_url).port or 80}"
        url = f"http://{url.replace('0.0.0.0', '127.0.0.1')}{port}"
    return replace(preset, base_url=url + "/v1" * (preset.adds_v1 and not url.endswith("/v1")))


def _endpoint(name: str, preset: Preset, choice: ModelChoice) -> Endpoint:
    key = (choice.keys.get(name) or os.environ.get(preset.key_variable or "", "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise NoModelError(f"The key for {name} holds characters that no key has. Paste it again.")
    try:
        url = httpx.URL(preset.base_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise NoModelError(f"The base URL of {name}, {preset.base_url}, is not an http(s) URL.")
    is_vendor = name in PRESETS and preset.base_url == PRESETS[name].base_url
    model = preset.default_model if is_vendor else None
    return Endpoint(
        name, model or "", preset.base_url.rstrip("/"), key or None, preset.key_variable
    )


async def _with_served_model(endpoint: Endpoint) -> Endpoint | None:
    """Asks a server for its models. Anything but a list of them means that it is not one."""
    try:
        async with (
            asyncio.timeout(_PROBE_SECONDS),
            new_client(endpoint.base_url, endpoint.key) as client,
        ):
            listed = (await client.get(f"{endpoint.base_url}/models")).json()["data"]
        names = [str(model["id"]) for model in listed]
    except (httpx.HTTPError, TimeoutError, ValueError, KeyError, TypeError):
        return None
    chat_models = [name for name in names if "embed" not in name.lower()]
    return replace(endpoint, model=chat_models[0]) if chat_models else None


async def choose_endpoint(choice: ModelChoice, config: Config) -> Endpoint:
    providers = _known_providers(choice, config)
    named = choice.model or os.environ.get("CREOR_MODEL", "").strip() or config.model
    if named:
        return await _named_endpoint(named, providers, choice)
    for name, preset in providers.items():
        endpoint = _endpoint(name, preset, choice)
        if endpoint.key or (preset.default_model and not endpoint.model):
            return await _named_endpoint(name, providers, choice)
    local = [
        _endpoint(n, preset, choice) for n, preset in providers.items() if not preset.key_variable
    ]
    for found in await asyncio.gather(*map(_with_served_model, local)):
        if found:
            return found
    variables = ", ".join(preset.key_variable for preset in PRESETS.values() if preset.key_variable)
    raise NoModelError(
        f"No model is set up. Set one of {variables}, or start Ollama, LM Studio or llama-server. "
        "For another OpenAI-compatible server, set OPENAI_BASE_URL and CREOR_MODEL=openai/NAME."
    )


async def _named_endpoint(
    named: str, providers: dict[str, Preset], choice: ModelChoice
) -> Endpoint:
    name, _, model = named.partition("/")
    name = name if name in providers else name.lower()
    if name not in providers:
        raise NoModelError(
            f"`{named}` is not PROVIDER/MODEL. The providers are {', '.join(providers)}."
        )
    endpoint = _endpoint(name, providers[name], choice)
    if endpoint.model and not endpoint.key:
        raise NoModelError(f"{providers[name].label} needs a key. Set {endpoint.key_variable}.")
    if model or endpoint.model:
        return replace(endpoint, model=model or endpoint.model)
    if found := await _with_served_model(endpoint):
        return found
    if default := providers[name].default_model:
        return replace(endpoint, model=default)
    raise NoModelError(
        f"{providers[name].label} at {endpoint.base_url} offers no model. Start it, and load one."
    )
