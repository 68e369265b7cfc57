from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from creor.protocol.approvals import Approval
from creor.protocol.questions import Question
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result


class QuestionParam(Params):
    question: str = Field(min_length=1, max_length=1_000)
    type: Literal["single", "multiple", "text", "number"] | None = None
    options: list[str] = Field([], max_length=12)

    @model_validator(mode="before")
    @classmethod
    def _usual_forms(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {"question": given}
        rest = {k: v for k, v in given.items() if k not in ("header", "id", "multiSelect")}
        return {"type": "multiple"} | rest if given.get("multiSelect") else rest

    @field_validator("options", mode="before")
    @classmethod
    def _labels(cls, options: Any) -> Any:
        if not isinstance(options, list):
            return options
        labels = (each.get("label") if isinstance(each, dict) else each for each in options)
        return list(dict.fromkeys(str(each)[:200] for each in labels if each is not None))

    @model_validator(mode="after")
    def _has_choices(self) -> Self:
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
    limits = "8 questions of 12 options. It is not offered with nobody to ask."
    params = QuestionParams
    is_timed = False

    def label(self, params: QuestionParams) -> str:
        return params.title or params.questions[0].question

    async def run(self, params: QuestionParams, context: Context) -> Result:
        questions = [
            Question(
                text=q.question,
                kind=q.type or ("single" if q.options else "text"),
                options=q.options,
            )
            for q in params.questions
        ]
        title = params.title or "Creor asks"
        decision = await context.services.user.ask(
            Approval(kind="question", title=title, reason="", questions=questions)
        )
        pairs = zip(questions, decision.answers, strict=False)
        lines = [f"{each.text} {', '.join(answer)}" for each, answer in pairs if answer]
        lines += [f"The user said: {decision.feedback}"] * bool(decision.feedback)
        if not lines:
            return Result("The user gave no answer. Use your judgement.", "skipped", "denied")
        summary = "; ".join(filter(None, [*map(", ".join, decision.answers), decision.feedback]))
        return Result("\n".join(lines), summary[:200])
