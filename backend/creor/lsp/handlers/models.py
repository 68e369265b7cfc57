"""The model that an editor chose for new sessions, and those that it could choose."""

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
        self._window, self._project = window, project

    async def configure(self, params: wire.ConfigureParams) -> wire.ModelStatus:
        choice = self._window.model_choice = ModelChoice(
            params.model or None, params.keys, params.base_urls, params.effort
        )
        model = problem = None
        try:
            model = (await self._project.selector(choice).choose()).name
        except CreorError as error:
            is_model = isinstance(error, ModelSetupError)
            problem = Failure(message=str(error), fix="model" if is_model else "config")
        providers = [
            wire.ProviderInfo(
                id=name,
                label=p.label,
                needs_key=bool(p.key_variable),
                default_model=p.default_model,
            )
            for name, p in PRESETS.items()
        ]
        providers.append(
            wire.ProviderInfo(
                id=LOCAL, label="On this machine", needs_key=False, default_model=DEFAULT_MODEL
            )
        )
        return wire.ModelStatus(model=model, problem=problem, providers=providers)

    async def available(self, _: wire.InFolder) -> wire.Models:
        names = await self._project.selector(self._window.model_choice).available()
        return wire.Models(models=list(dict.fromkeys([*names, f"{LOCAL}/{DEFAULT_MODEL}"])))
