import asyncio
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from creor.protocol.base import CreorError
from creor.protocol.board import Todo, Todos, TodoStatus
from creor.protocol.tool_names import fold
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import Services
from creor.workspace.files import own_files

FOLDER = ".creor/todos"
_MARKS = {"pending": " ", "in_progress": ">", "completed": "x", "cancelled": "-"}
_STATUSES = {fold(name): name for name in _MARKS} | {"done": "completed", "canceled": "cancelled"}


class TodoParam(Params):
    content: str = Field(min_length=1, max_length=500)
    status: TodoStatus = "pending"
    id: str | int = ""
    priority: Literal["high", "medium", "low"] = "medium"

    @model_validator(mode="before")
    @classmethod
    def _usual_forms(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if fold(key) != "activeform"}
        return {"content": given}

    @field_validator("status", mode="before")
    @classmethod
    def _usual_words(cls, word: Any) -> Any:
        return _STATUSES.get(fold(str(word).replace(" ", "")), word)


class TodoParams(Params):
    todos: list[TodoParam] | None = Field(
        None, max_length=50, description="All of them. None: read"
    )


class TodoTool(ActingTool[TodoParams]):
    name = "todo"
    title = "Todos"
    description = "Keep a checklist for work of several steps. The user sees it."
    limits = "50 items of 500 characters."
    params = TodoParams

    async def run(self, params: TodoParams, context: Context) -> Result:
        services, todos = context.services, context.services.session.conversation.todos.todos
        if params.todos is not None:
            todos = [
                Todo(**each.model_dump() | {"id": str(each.id or number)})
                for number, each in enumerate(params.todos, 1)
            ]
            services.session.record(Todos(todos=todos))
            services.session.pin("todos", f"Your todos:\n{_checklist(todos)}" if todos else "")
            await asyncio.to_thread(_mirror, services, todos)
        done = sum(each.status == "completed" for each in todos)
        return Result(_checklist(todos) or "There are no todos.", f"{done} of {len(todos)} done")


def _checklist(todos: list[Todo]) -> str:
    return "\n".join(
        f"- [{_MARKS[each.status]}] {each.id}. {each.content}"
        + f" ({each.priority})" * (each.priority != "medium")
        for each in todos
    )


def _mirror(services: Services, todos: list[Todo]) -> None:
    """The log has them in any case, so a session that may change nothing leaves no file."""
    name = f"{FOLDER}/{services.session.session_id}.md"
    if services.session.gate.may_open(services.session.gate.root / name):
        with suppress(CreorError, OSError):
            own_files.keep_out_of_git(services.session.gate.root, FOLDER)
            own_files.write(services.session.gate.root, name, f"{_checklist(todos)}\n")
