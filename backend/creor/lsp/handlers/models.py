"""Takes the editor's choice of a model, and lists the models that it could choose."""

from creor.agent.state.project import Project
from creor.lsp.client.window import Window
from creor.lsp.rpc import wire
from creor.protocol.base import CreorError
from creor.protocol.events import Failure
from creor.providers.base import ModelSetupError
from creor.providers.local.files import DEFAULT_MODEL
from creor.providers.presets import LOCAL, PRESETS
from creor.providers.selection import ModelChoice


class ModelRequests:
    def __init__(self, window: Window, project: Project) -> None:
        self._window = window
        self._project = project

    async def configure(self, params: wire.ConfigureParams) -> wire.ModelStatus:
        choice = ModelChoice(
            model=params.model or None,
            keys=params.keys,
            base_urls=params.base_urls,
            effort=params.effort,
        )
        self._window.model_choice = choice
        try:
            model = await self._project.selector(choice).choose()
        except CreorError as error:
            is_about_model = isinstance(error, ModelSetupError)
            problem = Failure(message=str(error), fix="model" if is_about_model else "config")
            return wire.ModelStatus(model=None, problem=problem, providers=_providers())
        return wire.ModelStatus(model=model.name, problem=None, providers=_providers())

    async def available(self, _: wire.InFolder) -> wire.Models:
        names = await self._project.selector(self._window.model_choice).available()
        unique_names = dict.fromkeys([*names, f"{LOCAL}/{DEFAULT_MODEL}"])
        return wire.Models(models=list(unique_names))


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
