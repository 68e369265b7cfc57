"""The `question` tool, which asks the user one or more questions."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from creor.protocol.approvals import Approval
from creor.protocol.questions import Question
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result

_MAX_OPTION_CHARS = 200
_MAX_DESCRIPTION_CHARS = 500
_MAX_SUMMARY_CHARS = 200
_OTHER_AGENTS_KEYS = ("header", "id", "multiSelect")


class Option(Params):
    label: str
    description: str = ""


class QuestionParam(Params):
    question: str = Field(min_length=1, max_length=1_000)
    type: Literal["single", "multiple", "text", "number"] | None = None
    options: list[Option] = Field([], max_length=12)

    @model_validator(mode="before")
    @classmethod
    def _accept_other_forms(cls, given: Any) -> Any:
        """Accept a question that is plain text, or that has the keys which other agents use."""
        if not isinstance(given, dict):
            return {"question": given}
        arguments = {key: value for key, value in given.items() if key not in _OTHER_AGENTS_KEYS}
        if given.get("multiSelect"):
            arguments.setdefault("type", "multiple")
        return arguments

    @field_validator("options", mode="before")
    @classmethod
    def _accept_plain_options(cls, options: Any) -> Any:
        """Accept an option that is plain text, and drop repeated options."""
        if not isinstance(options, list):
            return options
        by_label: dict[str, dict[str, str]] = {}
        for given in options:
            option = given if isinstance(given, dict) else {"label": given}
            if option.get("label") is not None:
                label = str(option["label"])[:_MAX_OPTION_CHARS]
                description = str(option.get("description") or "")[:_MAX_DESCRIPTION_CHARS]
                by_label.setdefault(label, {"label": label, "description": description})
        return list(by_label.values())

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.type in ("single", "multiple") and not self.options:
            raise ValueError(f"a {self.type} question needs options")
        return self


class QuestionParams(Params):
    questions: list[QuestionParam] = Field(min_length=1, max_length=8)
    title: str = Field("", max_length=200)


class QuestionTool(ActingTool[QuestionParams]):
    name = "question"
    title = "Ask"
    description = "Ask the user what you cannot find out or sensibly decide."
    limits = "It asks up to 8 questions of 12 options. It is not offered in an unattended run."
    params = QuestionParams
    is_timed = False

    def label(self, params: QuestionParams) -> str:
        return params.title or params.questions[0].question

    async def run(self, params: QuestionParams, context: Context) -> Result:
        questions = [_as_question(given) for given in params.questions]
        approval = Approval(
            kind="question", title=params.title or "Creor asks", reason="", questions=questions
        )
        decision = await context.services.user.ask(approval)

        lines = [
            f"{question.text} {', '.join(answer)}"
            for question, answer in zip(questions, decision.answers, strict=False)
            if answer
        ]
        if decision.feedback:
            lines.append(f"The user said: {decision.feedback}")
        if not lines:
            return Result("The user gave no answer. Use your judgement.", "skipped", "denied")
        answers = [", ".join(answer) for answer in decision.answers]
        summary = "; ".join(part for part in (*answers, decision.feedback) if part)
        return Result("\n".join(lines), summary[:_MAX_SUMMARY_CHARS])


def _as_question(given: QuestionParam) -> Question:
    kind = given.type
    if kind is None:
        kind = "single" if given.options else "text"
    return Question(
        text=given.question,
        kind=kind,
        options=[option.label for option in given.options],
        descriptions={each.label: each.description for each in given.options if each.description},
    )
