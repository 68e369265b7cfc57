"""Shows the form that an MCP server asks for as questions, and checks the answers."""

from dataclasses import dataclass
from typing import Any

from creor.addons.mcp.base import FormAnswer, FormRequest
from creor.protocol.approvals import Approval
from creor.protocol.questions import Question
from creor.tools.services import UserChannel

_MAX_ATTEMPTS = 3
_MAX_TEXT_CHARS = 2_000
_YES_OR_NO = {"Yes": True, "No": False}


@dataclass(frozen=True)
class _FormField:
    name: str
    schema: dict[str, Any]
    is_required: bool

    @property
    def title(self) -> str:
        return str(self.schema.get("title") or self.name)

    @property
    def choices(self) -> dict[str, Any]:
        """Map the label of each choice to its value. A field for free input has none."""
        if self.schema.get("type") == "boolean":
            return _YES_OR_NO
        schema = self.schema.get("items") or self.schema
        if titled := schema.get("oneOf") or schema.get("anyOf"):
            return {str(each.get("title") or each["const"]): each["const"] for each in titled}
        values = schema.get("enum", [])
        return dict(zip(map(str, schema.get("enumNames") or values), values, strict=False))

    def question(self) -> Question:
        text = self.title
        if description := self.schema.get("description"):
            text += f": {description}"
        if "default" in self.schema:
            text += f" (default: {self._describe(self.schema['default'])})"
        elif not self.is_required:
            text += " (optional)"
        text = text[:_MAX_TEXT_CHARS]
        if self.schema.get("type") == "array":
            return Question(text=text, kind="multiple", options=list(self.choices))
        if self.choices:
            return Question(text=text, kind="single", options=list(self.choices))
        if self.schema.get("type") in ("number", "integer"):
            return Question(text=text, kind="number")
        return Question(text=text, kind="text")

    def value_of(self, answer: list[str]) -> Any:
        """Return the value to send, or None for none. Raise ValueError if the answer is wrong."""
        if not answer:
            if self.is_required and "default" not in self.schema:
                raise ValueError("needs an answer")
            return self.schema.get("default")
        choices = self.choices
        if choices and not all(label in choices for label in answer):
            raise ValueError(f"takes only {', '.join(choices)}")
        values = [choices.get(label, label) for label in answer]
        if self.schema.get("type") == "array":
            self._check_range(len(values), "minItems", "maxItems", unit=" choices")
            return values
        if choices:
            return values[0]
        if self.schema.get("type") in ("number", "integer"):
            return self._number(float(answer[0]))
        self._check_range(len(answer[0]), "minLength", "maxLength", unit=" characters")
        return answer[0]

    def _number(self, number: float) -> float:
        self._check_range(number, "minimum", "maximum", unit="")
        if number.is_integer():
            return int(number)
        if self.schema["type"] == "integer":
            raise ValueError("takes a whole number")
        return number

    def _check_range(self, amount: float, lower_key: str, upper_key: str, *, unit: str) -> None:
        if amount < self.schema.get(lower_key, amount):
            raise ValueError(f"takes at least {self.schema[lower_key]}{unit}")
        if amount > self.schema.get(upper_key, amount):
            raise ValueError(f"takes at most {self.schema[upper_key]}{unit}")

    def _describe(self, value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(map(self._describe, value))
        labels = [label for label, choice in self.choices.items() if choice == value]
        return labels[0] if labels else str(value)


async def fill_form(user: UserChannel, server_name: str, request: FormRequest) -> FormAnswer:
    """Ask the user. Fields with a wrong answer are asked again, and the other answers are kept."""
    title = f"The MCP server {server_name} asks"
    message = request.message[:_MAX_TEXT_CHARS]
    required = request.schema.get("required") or []
    properties = request.schema.get("properties") or {}
    fields = [_FormField(name, schema, name in required) for name, schema in properties.items()]
    if not fields:
        return await _confirm(user, title, message)

    values = {}
    detail = message
    for _ in range(_MAX_ATTEMPTS):
        questions = [field.question() for field in fields]
        approval = Approval(
            kind="question", title=title, reason="", detail=detail, questions=questions
        )
        decision = await user.ask(approval)
        if not decision.allowed:
            return FormAnswer("decline")
        faults = {}
        for index, field in enumerate(fields):
            answer = decision.answers[index] if index < len(decision.answers) else []
            try:
                values[field.name] = field.value_of(answer)
            except ValueError as error:
                faults[field.name] = f"“{field.title}” {error}."
        if not faults:
            given = {name: value for name, value in values.items() if value is not None}
            return FormAnswer("accept", given)
        fields = [field for field in fields if field.name in faults]
        detail = "\n".join([message, *faults.values()])
    return FormAnswer("cancel")


async def _confirm(user: UserChannel, title: str, message: str) -> FormAnswer:
    """Ask for a plain yes or no, which is what a form without fields means."""
    question = Question(text=message, kind="single", options=list(_YES_OR_NO))
    decision = await user.ask(
        Approval(kind="question", title=title, reason="", questions=[question])
    )
    if decision.allowed and decision.answers == [["Yes"]]:
        return FormAnswer("accept", {})
    return FormAnswer("decline")
