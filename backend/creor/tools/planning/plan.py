import asyncio
import os
import re
from itertools import chain, count
from typing import Literal

from pydantic import Field

from creor.config.consent import Grant
from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result, declined
from creor.tools.services import Services
from creor.workspace.files import own_files

SPECS = ".creor/specs"
_SPEC_PARTS = ("title", "description", "tasks", "architecture", "risks", "success_criteria")


class SpecTask(Params):
    title: str = Field(min_length=1)
    complexity: Literal["low", "medium", "high"]
    description: str = ""


class PlanParams(Params):
    action: Literal["enter", "submit"] = "submit"
    plan: str = Field("", max_length=40_000, description="In Markdown. Not for Spec mode")
    commands: list[str] = Field([], max_length=10, description="Exact ones, to approve with it")
    title: str = Field("", max_length=200, description="This and the rest: for Spec mode")
    description: str = ""
    tasks: list[SpecTask] = Field([], max_length=100)
    architecture: str = ""
    risks: list[str] = []
    success_criteria: list[str] = []


class Plan(ActingTool[PlanParams]):
    name = "plan"
    title = "Plan"
    description = (
        "Enter Plan mode, where nothing can change; or submit your plan or specification, "
        "for the user to accept."
    )
    limits = "40,000 characters and 10 commands."
    params = PlanParams
    is_timed = False

    def label(self, params: PlanParams) -> str:
        return params.title or params.action

    async def run(self, params: PlanParams, context: Context) -> Result:
        services, mode = context.services, context.services.session.gate.settings.mode
        if params.action == "enter":
            if mode != "agent" or not services.user.can_ask:
                cause = "nobody could accept a plan" if mode == "agent" else f"the mode is {mode}"
                raise CreorError(f"Plan mode cannot be entered: {cause}.")
            services.session.set_mode("plan", [])
            return Result("Plan mode is on. Study the code, then submit a plan.", "Plan mode")
        if mode not in ("plan", "spec"):
            raise CreorError(f"The mode is {mode}, so no plan is due.")
        text, saved = params.plan.strip(), ""
        if mode == "spec" or not text:
            text = _as_markdown(params, is_spec=mode == "spec")
        if mode == "spec":
            saved = await asyncio.to_thread(_save, services, params.title, text)
        if not services.user.can_ask:
            told = f"There is nobody to accept it, so changes stay locked. End your turn. {saved}"
            return Result(f"{told.strip()}\n\n{text}", saved or "not accepted", "denied")
        return await _submit(services, text, params.commands, saved)


async def _submit(services: Services, text: str, commands: list[str], saved: str) -> Result:
    approval = Approval(
        kind="plan",
        title="Implement this plan?",
        reason=f"Nothing changes until you accept it. {saved}".strip(),
        detail=text,
        command="\n".join(commands) or None,
        always="Implement, and allow its commands" if commands else None,
    )
    decision = await services.user.ask(approval)
    if not decision.allowed:
        result = declined(decision)
        told = (
            result.text
            if decision.feedback
            else "The user wants to keep planning. Ask what to change."
        )
        return Result(f"{told}\n\nYour plan was:\n{text}", "keep planning", "denied")
    allowed = commands if decision.choice == "always" else []
    services.session.set_mode(
        "agent", [Grant(tool="bash", pattern=each, exact=True) for each in allowed]
    )
    services.session.pin("plan", f"The plan that the user accepted:\n{text}")
    notes = "Its commands are allowed, word for word. " * bool(allowed) + saved
    return Result(f"Accepted. Implement it now. {notes}".strip() + f"\n\n{text}", "accepted")


def _as_markdown(params: PlanParams, *, is_spec: bool) -> str:
    if missing := [name for name in _SPEC_PARTS if not getattr(params, name)]:
        raise CreorError(
            f"A specification needs {', '.join(missing)}." if is_spec else "Give `plan`."
        )
    tasks = (
        f"{number}. **{task.title}** ({task.complexity} complexity) {task.description}".strip()
        for number, task in enumerate(params.tasks, 1)
    )
    sections = {
        "Tasks": "\n".join(tasks),
        "Architecture": params.architecture,
        "Risks": "\n".join(f"- {each}" for each in params.risks),
        "Success criteria": "\n".join(f"- {each}" for each in params.success_criteria),
    }
    parts = [f"# {' '.join(params.title.split())}", params.description]
    text = "\n\n".join([*parts, *(f"## {name}\n\n{body}" for name, body in sections.items())])
    if len(text) > 40_000:
        raise CreorError("The specification is over 40,000 characters.")
    return text


def _save(services: Services, title: str, text: str) -> str:
    gate, slug = (
        services.session.gate,
        "-".join(re.findall(r"[^\W_]+", title.lower()))[:50] or "spec",
    )
    stem = f"{SPECS}/{slug}-{services.session.session_id[:6]}"
    names = chain([f"{stem}.md"], (f"{stem}-{number}.md" for number in count(2)))
    name = next(
        each for each in names if not os.path.lexists(gate.root / each)
    )  # one may be edited
    is_denied = gate.paths.changing("edit", gate.paths.target(gate.root / name)).verdict == "deny"
    if is_denied or "read-only" in (gate.sandbox_mode, gate.settings.policy):
        return "It is not saved as a file: the rules forbid that."
    own_files.write(gate.root, name, f"{text}\n")
    return f"It is saved as {name}."
