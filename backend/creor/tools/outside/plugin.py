"""A tool that a plugin defines."""

from creor.addons import plugins
from creor.tools.base import Context
from creor.tools.outside.base import OpenParams, OutsideTool
from creor.tools.result import Result


class PluginTool(OutsideTool):
    def __init__(self, plugin: plugins.Plugin, tool: plugins.PluginToolManifest) -> None:
        super().__init__(
            name=f"plugin_{tool.name}",
            title=f"{plugin.name}: {tool.name}",
            description=tool.description,
            schema=tool.parameters,
        )
        self._plugin = plugin
        self._manifest = tool

    async def run(self, params: OpenParams, context: Context) -> Result:
        arguments = self.arguments(params)
        return await context.services.delegation.run_plugin(
            context.call_id, self._plugin, self._manifest, arguments
        )
