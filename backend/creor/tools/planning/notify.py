"""The `notify` tool, which shows the user a notification."""

from pydantic import Field

from creor.protocol.base import CreorError
from creor.protocol.events import Notification
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result


class NotifyParams(Params):
    message: str = Field(min_length=1, max_length=500)
    file_path: str = Field("", description="A file that the user can open from it")


class Notify(ActingTool[NotifyParams]):
    name = "notify"
    title = "Notify"
    description = "Show a notification, for something that the user should not miss."
    limits = "A message has up to 500 characters. The file must be in the workspace."
    params = NotifyParams

    def label(self, params: NotifyParams) -> str:
        return params.message

    async def run(self, params: NotifyParams, context: Context) -> Result:
        workspace = context.workspace
        file = None
        if params.file_path:
            path = workspace.resolve(params.file_path)
            if not (path.is_relative_to(workspace.root) and path.is_file()):
                raise CreorError(f"{params.file_path} is not a file in the workspace.")
            file = str(path)
        context.services.session.record(Notification(text=params.message, file=file))
        return Result("Shown.", "")
