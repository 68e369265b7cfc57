"""The `multiedit` tool, which makes several edits as one change."""

from typing import Any

from pydantic import Field, model_validator

from creor.protocol.base import CreorError
from creor.protocol.effects import Effect
from creor.tools.base import Context, EditingTool, Params
from creor.tools.files.edit import Edit, EditParams
from creor.workspace.changes.pending_edits import PendingEdits
from creor.workspace.files.workspace import Workspace


class MultiEditParams(Params):
    edits: list[EditParams] = Field(min_length=1, max_length=500)

    @model_validator(mode="before")
    @classmethod
    def _accept_shared_file_path(cls, given: Any) -> Any:
        """Accept the form of other agents, which name the file once, beside the list of edits."""
        match given:
            case {"file_path": path, "edits": [*edits], **others}:
                if all(isinstance(edit, dict) for edit in edits):
                    return others | {"edits": [{"file_path": path} | edit for edit in edits]}
        return given


class MultiEdit(EditingTool[MultiEditParams]):
    name = "multiedit"
    title = "Edit"
    description = "Make several edits, in order, in one file or many. If one fails, none is made."
    limits = "It makes up to 500 edits, in files of up to 16 MiB."
    params = MultiEditParams

    def effects(self, params: MultiEditParams, workspace: Workspace) -> list[Effect]:
        return [effect for edit in params.edits for effect in Edit().effects(edit, workspace)]

    def propose(
        self, params: MultiEditParams, pending_edits: PendingEdits, context: Context
    ) -> None:
        for number, edit in enumerate(params.edits, 1):
            try:
                Edit().propose(edit, pending_edits, context)
            except CreorError as error:
                raise CreorError(f"Edit {number} failed, so none was made. {error}") from error
