"""Takes the editor's choice of a model, and lists the models that it could choose."""

from creor.agent.state.project import Project
from creor.agent.state.secrets import Secrets
from creor.lsp.client.window import Window
from creor.lsp.rpc import wire
from creor.protocol.base import ConfigError, CreorError
from creor.protocol.events import Failure
from creor.providers.base import ModelSetupError
from creor.providers.checking import check_model, check_server
from creor.providers.local.files import DEFAULT_MODEL
from creor.providers.presets import LOCAL, PRESETS
from creor.providers.selection import ModelChoice, secret_variables


class ModelRequests:
    def __init__(self, window: Window, project: Project) -> None:
        self._window = window
        self._project = project

    async def configure(self, params: wire.ConfigureParams) -> wire.ModelStatus:
        choice = _choice_from(params)
        self._window.model_choice = choice
        try:
            model = await self._project.selector(choice).choose()
        except CreorError as error:
            return _failed(error, str(error))
        return wire.ModelStatus(model=model.name, problem=None, providers=_providers())

    async def test(self, params: wire.TestModelParams) -> wire.ModelStatus:
        """Try these settings without applying them."""
        secrets = Secrets(params.keys.values)
        try:
            secrets.key_variables = secret_variables(self._project.config())
            model = await self._project.selector(_choice_from(params)).choose()
            if params.sends_request and model.provider != LOCAL:
                await check_model(model, self._project.editor_models)
            else:
                await check_server(model)
        except CreorError as error:
            return _failed(error, secrets.redact(str(error)))
        return wire.ModelStatus(model=model.name, problem=None, providers=_providers())

    async def available(self, _: wire.InFolder) -> wire.Models:
        names = await self._project.selector(self._window.model_choice).available()
        unique_names = dict.fromkeys([*names, f"{LOCAL}/{DEFAULT_MODEL}"])
        return wire.Models(models=list(unique_names))


def _choice_from(params: wire.ConfigureParams) -> ModelChoice:
    return ModelChoice(
        model=params.model or None,
        keys=params.keys,
        base_urls=params.base_urls,
        effort=params.effort,
    )


def _failed(error: CreorError, message: str) -> wire.ModelStatus:
    is_about_config = isinstance(error, ConfigError) and not isinstance(error, ModelSetupError)
    problem = Failure(message=message, fix="config" if is_about_config else "model")
    return wire.ModelStatus(model=None, problem=problem, providers=_providers())


def _providers() -> list[wire.ProviderInfo]:
    presets = [
        wire.ProviderInfo(
            id=name,
            label=preset.label,
            needs_key=bool(preset.key_variable),
            default_model=preset.default_model,
        )
        for name, preset in PRESETS.items()
    ]
    local = wire.ProviderInfo(
        id=LOCAL, label="On this machine", needs_key=False, default_model=DEFAULT_MODEL
    )
    return [*presets, local]
