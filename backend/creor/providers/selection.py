"""Chooses the model: the one that the user named, or else the first one that is available."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

import httpx

from creor.config.home import Home
from creor.config.layers import Config
from creor.config.schema import WireFormat
from creor.protocol.host import EditorModels
from creor.protocol.settings import Effort
from creor.providers.base import Endpoint, ModelSetupError, NoModelError, Unreachable
from creor.providers.headers import bearer_token_of, extra_headers, secret_variables_in
from creor.providers.listing import models_if_available, models_of
from creor.providers.local.files import DEFAULT_MODEL, downloaded_models, locate
from creor.providers.presets import EDITOR, KEY_VARIABLES, LOCAL, PRESETS, Preset

_KEY_HEADERS = ("authorization", "x-api-key")


@dataclass(frozen=True)
class ModelChoice:
    """Holds what a flag or the editor's set-up chose. It takes precedence over the environment.

    Both dictionaries are indexed by the provider's name.
    """

    model: str | None = None
    keys: dict[str, str] = field(default_factory=dict, repr=False)
    base_urls: dict[str, str] = field(default_factory=dict)
    effort: Effort | None = None
    # If `model` is one that a chat has kept, this is the one that the editor gives to new chats.
    default_model: str | None = None


def secret_variables(config: Config) -> frozenset[str]:
    """Return the names of the environment variables that hold API keys."""
    names = set(KEY_VARIABLES)
    for provider in config.providers.values():
        names |= secret_variables_in(provider.headers)
        if provider.api_key_env:
            names.add(provider.api_key_env)
    return frozenset(names)


class ModelSelector:
    """Resolves a name such as `anthropic/claude-opus-5-5` to an endpoint, and lists the names."""

    def __init__(
        self, choice: ModelChoice, config: Config, home: Home, editor: EditorModels | None = None
    ) -> None:
        self._choice = choice
        self._config = config
        self._home = home
        self._editor = editor
        self._presets = _effective_presets(choice, config)

    async def choose(
        self, named: str | None = None, *, earlier: Endpoint | None = None
    ) -> Endpoint:
        """Return the endpoint of the named model. Without a name, use the default model.

        Where the choice is left to a server's list, the `earlier` choice from that server stands.
        If that choice has no address, it is a name from a stored session, and must still be listed.
        """
        name = (
            named
            or self._choice.model
            or os.environ.get("CREOR_MODEL", "").strip()
            or self._config.model
        )
        if not name:
            name = await self._first_available(earlier)
        return await self._resolve(name, earlier)

    async def available(self) -> list[str]:
        """Return the names of all usable models. This asks every provider that is set up."""
        providers = [
            provider
            for provider, preset in self._presets.items()
            if self._is_set_up(provider) or not preset.key_variable
        ]
        defaults = [
            f"{provider}/{model}"
            for provider in providers
            if (model := self._vendors_model(provider))
        ]
        listed = await self._list_models([*providers, EDITOR, LOCAL])
        return list(dict.fromkeys(defaults + listed))

    def split(self, named: str) -> tuple[str, str]:
        """Split `PROVIDER/MODEL` into its parts. The model is empty if the name has none."""
        provider, _, model = named.partition("/")
        known = [*self._presets, EDITOR, LOCAL]
        if provider not in known:
            provider = provider.lower()
        if provider not in known:
            raise NoModelError(
                f"`{named}` is not PROVIDER/MODEL. "
                f"Start the name with one of these providers: {', '.join(known)}."
            )
        return provider, model

    async def _first_available(self, earlier: Endpoint | None) -> str:
        """Return the first provider that is set up, or else the first model that needs no key."""
        for provider in self._presets:
            if self._is_set_up(provider):
                return provider
        keyless = [name for name, preset in self._presets.items() if not preset.key_variable]
        if earlier and earlier.base_url and earlier.provider in keyless:
            return earlier.provider
        models = await self._list_models([*keyless, EDITOR, LOCAL])
        if earlier and earlier.name in models:
            return earlier.name
        if models:
            return models[0]
        # If the user named a server, its failure says more than the general advice below.
        for provider in keyless:
            if provider not in PRESETS:
                return provider
            if not _has_vendor_address(provider, self._presets[provider]):
                with suppress(Unreachable):
                    if await models_of(self._default_endpoint(provider)):
                        return provider
        variables = [preset.key_variable for preset in PRESETS.values() if preset.key_variable]
        raise NoModelError(
            f"No model is set up. Set one of {', '.join(variables)}, or start Ollama, LM Studio or "
            "llama-server. For another OpenAI-compatible server, set OPENAI_BASE_URL and "
            "CREOR_MODEL=openai/NAME. Or let Creor run a small model here: `creor download`."
        )

    def _is_set_up(self, provider: str) -> bool:
        """Return whether the user gave the provider a key, or gave a hosted one another address."""
        if self._api_key(provider) or bearer_token_of(provider):
            return True
        preset = self._presets[provider]
        is_hosted = bool(preset.default_model)
        return is_hosted and not _has_vendor_address(provider, preset)

    async def _list_models(self, providers: list[str]) -> list[str]:
        """Ask the providers all at once, and return their models as `PROVIDER/MODEL`."""
        answers = await asyncio.gather(*map(self._models_of, providers))
        names: list[str] = []
        for provider, models in zip(providers, answers, strict=True):
            names += [f"{provider}/{model}" for model in models]
        return names

    async def _models_of(self, provider: str) -> list[str]:
        if provider == EDITOR:
            offered = await self._editor.offered() if self._editor else []
            return [model.id for model in offered]
        if provider == LOCAL:
            return downloaded_models(self._home)
        try:
            endpoint = self._default_endpoint(provider)
        except NoModelError:  # The user is told of this fault on choosing the provider.
            return []
        return await models_if_available(endpoint)

    async def _resolve(self, name: str, earlier: Endpoint | None) -> Endpoint:
        provider, model = self.split(name)
        if provider == LOCAL:
            model = model or DEFAULT_MODEL
            locate(model, self._home)  # This raises an error if the name is invalid.
        elif provider == EDITOR:
            model = await self._find_editor_model(model, full_name=name)
        else:
            return await self._server_endpoint(provider, model, earlier)
        return Endpoint(provider, model, stall_seconds=self._config.timeouts.model_seconds)

    async def _find_editor_model(self, model: str, full_name: str) -> str:
        offered = await self._models_of(EDITOR)
        if not offered:
            raise NoModelError(f"The editor does not offer `{full_name}`. Sign in to Copilot.")
        if not model:
            return offered[0]
        if model not in offered:
            raise NoModelError(
                f"The editor does not offer `{full_name}`. Choose one of {', '.join(offered)}."
            )
        return model

    async def _server_endpoint(
        self, provider: str, model: str, earlier: Endpoint | None
    ) -> Endpoint:
        endpoint = self._default_endpoint(provider)
        preset = self._presets[provider]
        is_hosted_by_vendor = bool(endpoint.model)
        has_key_in_header = any(name in _KEY_HEADERS for name, _ in endpoint.headers)
        if is_hosted_by_vendor and not endpoint.key and not has_key_in_header:
            raise NoModelError(f"{preset.label} needs a key. Set {endpoint.key_variable}.")
        if model:
            return replace(endpoint, model=model)
        if is_hosted_by_vendor:
            return endpoint
        if earlier and (earlier.provider, earlier.base_url) == (provider, endpoint.base_url):
            return replace(endpoint, model=earlier.model)
        listed = await self._listed_models(endpoint)
        if earlier and earlier.provider == provider and earlier.model in listed:
            return replace(endpoint, model=earlier.model)
        if listed:
            return replace(endpoint, model=listed[0])
        if preset.default_model:
            return replace(endpoint, model=preset.default_model)
        raise NoModelError(
            f"{preset.label} at {endpoint.base_url} offers no model. "
            f"Load a model there, or name one as {provider}/MODEL."
        )

    async def _listed_models(self, endpoint: Endpoint) -> list[str]:
        if self._presets[endpoint.provider].default_model:
            # A gateway may keep its list closed. If more is wrong, the first request will say so.
            with suppress(ModelSetupError):
                return await models_of(endpoint)
            return []
        try:
            return await models_of(endpoint)
        except ModelSetupError as error:
            raise NoModelError(str(error)) from error

    def _vendors_model(self, provider: str) -> str:
        """Return the provider's default model, which holds only at the vendor's own address."""
        preset = self._presets[provider]
        if preset.default_model and _has_vendor_address(provider, preset):
            return preset.default_model
        return ""

    def _default_endpoint(self, provider: str) -> Endpoint:
        """Return the provider's endpoint. It names a model only at the vendor's own address."""
        preset = self._presets[provider]
        key = self._api_key(provider)
        if not preset.base_url:
            raise NoModelError(f"Creor does not know {provider}. Give it a `base_url`.")
        if not _is_http_url(preset.base_url):
            raise NoModelError(
                f"The base URL of {provider}, {preset.base_url}, is not an http(s) URL. "
                "Give an address that starts with http:// or https://."
            )
        settings = self._config.providers.get(provider)
        headers = extra_headers(provider, settings.headers if settings else {}, has_key=bool(key))
        key_variable = preset.key_variable
        if not key and bearer_token_of(provider):
            key_variable = "ANTHROPIC_AUTH_TOKEN"
        return Endpoint(
            provider=provider,
            model=self._vendors_model(provider),
            base_url=preset.base_url.rstrip("/"),
            key=key,
            key_variable=key_variable,
            headers=tuple(headers.items()),
            format=_wire_format(provider, preset),
            stall_seconds=self._config.timeouts.model_seconds,
        )

    def _api_key(self, provider: str) -> str | None:
        variable = self._presets[provider].key_variable
        key = self._choice.keys.get(provider) or _read_variable(variable)
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise NoModelError(
                f"The key for {provider} contains characters that an API key cannot have. "
                "Paste it again."
            )
        return key or None


def _effective_presets(choice: ModelChoice, config: Config) -> dict[str, Preset]:
    """Return the presets, overridden by the environment, then the configuration, then `choice`."""
    presets = {name: _with_url_from_environment(preset) for name, preset in PRESETS.items()}
    for name, settings in config.providers.items():
        preset = presets.get(name, Preset(label=name, base_url=""))
        presets[name] = replace(
            preset,
            base_url=settings.base_url or preset.base_url,
            key_variable=settings.api_key_env or preset.key_variable,
            format=settings.format or preset.format,
        )
    for name, url in choice.base_urls.items():
        preset = presets.get(name, Preset(label=name, base_url=""))
        presets[name] = replace(preset, base_url=url)
    return presets


def _with_url_from_environment(preset: Preset) -> Preset:
    url = _read_variable(preset.url_variable).rstrip("/")
    if not url:
        return preset
    if "://" not in url:  # OLLAMA_HOST is usually written as a bare host, with or without a port.
        host = url.replace("0.0.0.0", "127.0.0.1")
        if ":" not in host:
            default_port = urlsplit(preset.base_url).port or 80
            host = f"{host}:{default_port}"
        url = f"http://{host}"
    if preset.adds_v1 and not url.endswith("/v1"):
        url += "/v1"
    return replace(preset, base_url=url)


def _read_variable(name: str | None) -> str:
    if not name:
        return ""
    return os.environ.get(name, "").strip()


def _has_vendor_address(provider: str, preset: Preset) -> bool:
    """Return whether the provider is a known one, and still has its built-in address."""
    return provider in PRESETS and preset.base_url.rstrip("/") == PRESETS[provider].base_url


def _wire_format(provider: str, preset: Preset) -> WireFormat:
    if preset.format:
        return preset.format
    if provider == "openai" and _has_vendor_address(provider, preset):
        return "responses"
    return "chat"


def _is_http_url(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host)
