"""The `todo` tool, which keeps the model's checklist."""

import asyncio
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from creor.protocol.base import CreorError
from creor.protocol.board import Todo, Todos, TodoStatus
from creor.protocol.tool_names import normalize_name
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import SessionAccess
from creor.workspace.files import own_files

TODOS_FOLDER = ".creor/todos"
_CHECKBOXES = {"pending": " ", "in_progress": ">", "completed": "x", "cancelled": "-"}
_STATUS_ALIASES = {normalize_name(status): status for status in _CHECKBOXES}
_STATUS_ALIASES |= {"done": "completed", "canceled": "cancelled"}


class TodoParam(Params):
    content: str = Field(min_length=1, max_length=500)
    status: TodoStatus = "pending"
    id: str | int = ""
    priority: Literal["high", "medium", "low"] = "medium"

    @model_validator(mode="before")
    @classmethod
    def _accept_other_forms(cls, given: Any) -> Any:
        """Accept an item that is plain text, and ignore the `activeForm` of other agents."""
        if isinstance(given, dict):
            return {
                key: value for key, value in given.items() if normalize_name(key) != "activeform"
            }
        return {"content": given}

    @field_validator("status", mode="before")
    @classmethod
    def _accept_status_aliases(cls, word: Any) -> Any:
        return _STATUS_ALIASES.get(normalize_name(str(word).replace(" ", "")), word)


class TodoParams(Params):
    todos: list[TodoParam] | None = Field(
        None, max_length=50, description="The whole list. Omit it to read the list"
    )


class TodoTool(ActingTool[TodoParams]):
    name = "todo"
    title = "Todos"
    description = "Keep a checklist for work of several steps. The user sees it."
    limits = "The list has up to 50 items of 500 characters."
    params = TodoParams

    async def run(self, params: TodoParams, context: Context) -> Result:
        session = context.services.session
        if params.todos is None:
            todos = session.conversation.todos.todos
        else:
            todos = [_as_todo(item, number) for number, item in enumerate(params.todos, 1)]
            session.record(Todos(todos=todos))
            session.pin("todos", f"Your todos:\n{_checklist(todos)}" if todos else "")
            await asyncio.to_thread(_save_copy, session, todos)
        done = sum(todo.status == "completed" for todo in todos)
        return Result(_checklist(todos) or "There are no todos.", f"{done} of {len(todos)} done")


def _as_todo(item: TodoParam, number: int) -> Todo:
    return Todo(
        id=str(item.id or number), content=item.content, status=item.status, priority=item.priority
    )


def _checklist(todos: list[Todo]) -> str:
    lines = []
    for todo in todos:
        line = f"- [{_CHECKBOXES[todo.status]}] {todo.id}. {todo.content}"
        if todo.priority != "medium":
            line += f" ({todo.priority})"
        lines.append(line)
    return "\n".join(lines)


def _save_copy(session: SessionAccess, todos: list[Todo]) -> None:
    """Write the checklist to a Markdown file in the workspace, if that is possible.

    The session's log has the list in any case, so a session that may change nothing leaves no file.
    """
    root = session.gate.root
    name = f"{TODOS_FOLDER}/{session.session_id}.md"
    if not session.gate.may_make_writable(root / name):
        return
    with suppress(CreorError, OSError):
        own_files.keep_out_of_git(root, TODOS_FOLDER)
        own_files.write(root, name, f"{_checklist(todos)}\n")
