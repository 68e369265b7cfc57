from creor.addons import plugins
from creor.tools.base import Context
from creor.tools.outside.base import OpenParams, OutsideTool
from creor.tools.result import Result


class PluginTool(OutsideTool):
    def __init__(self, plugin: plugins.Plugin, tool: plugins.PluginToolManifest) -> None:
        super().__init__(
            f"plugin_{tool.name}", f"{plugin.name}: {tool.name}", tool.description, tool.parameters
        )
        self._plugin, self._tool = plugin, tool

    async def run(self, params: OpenParams, context: Context) -> Result:
        arguments = self.arguments(params)
        return await context.services.delegation.run_plugin(
            context.call_id, self._plugin, self._tool, arguments
        )
