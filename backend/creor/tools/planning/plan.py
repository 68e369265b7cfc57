"""The `plan` tool, which enters Plan mode, or submits a plan or specification to the user."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field

from creor.config.consent import Grant
from creor.gate.verdicts import Gate
from creor.protocol.approvals import MAX_PLAN_CHARS, Approval, Decision
from creor.protocol.base import CreorError
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result, declined
from creor.tools.services import SessionAccess, UserChannel
from creor.workspace.files import own_files

SPECS_FOLDER = ".creor/specs"
_MAX_SLUG_CHARS = 50
_SPEC_FIELDS = ("title", "description", "tasks", "architecture", "risks", "success_criteria")


class SpecTask(Params):
    title: str = Field(min_length=1)
    complexity: Literal["low", "medium", "high"]
    description: str = ""


class PlanParams(Params):
    action: Literal["enter", "submit"] = "submit"
    plan: str = Field(
        "", max_length=MAX_PLAN_CHARS, description="The plan, in Markdown. Not used in Spec mode"
    )
    commands: list[str] = Field(
        [], max_length=10, description="Exact commands to approve with the plan"
    )
    title: str = Field(
        "", max_length=200, description="Spec mode needs this and all later parameters"
    )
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
    limits = f"A plan has up to {MAX_PLAN_CHARS:,} characters and 10 commands."
    params = PlanParams
    is_timed = False

    def label(self, params: PlanParams) -> str:
        return params.title or params.action

    def document(self, params: PlanParams) -> str:
        with suppress(CreorError):  # Running the call says what is missing.
            if not _missing_spec_fields(params):
                return _spec_markdown(params)
            return _plan_markdown(params)
        return ""

    async def run(self, params: PlanParams, context: Context) -> Result:
        session = context.services.session
        user = context.services.user
        if params.action == "enter":
            return _enter_plan_mode(session, user)

        mode = session.gate.settings.mode
        if mode not in ("plan", "spec"):
            raise CreorError(f"The mode is {mode}, so no plan is due.")
        if mode == "spec":
            text = _spec_markdown(params)
            save_note = await asyncio.to_thread(_save_spec, session, params.title, text)
        else:
            text = _plan_markdown(params)
            save_note = ""
        if not user.can_ask:
            message = "There is nobody to accept it, so changes stay locked. End your turn."
            message = f"{message} {save_note}".strip()
            return Result(f"{message}\n\n{text}", save_note or "not accepted", "denied")

        decision = await user.ask(_approval(text, params.commands, save_note))
        users_version = (decision.plan or "").strip()
        if users_version and users_version != text:
            text = f"{users_version}\n\n(The user rewrote the plan. This version counts.)"
            if mode == "spec" and decision.allowed:
                save_note = await asyncio.to_thread(
                    _save_spec, session, params.title, users_version
                )
        if not decision.allowed:
            return _keep_planning(decision, text)
        allowed_commands = params.commands if decision.choice == "always" else []
        return _start_implementing(session, text, commands=allowed_commands, save_note=save_note)


def _enter_plan_mode(session: SessionAccess, user: UserChannel) -> Result:
    mode = session.gate.settings.mode
    if mode != "agent":
        raise CreorError(f"Plan mode cannot be entered: the mode is {mode}.")
    if not user.can_ask:
        raise CreorError("Plan mode cannot be entered: nobody could accept a plan.")
    session.set_mode("plan", [])
    return Result("Plan mode is on. Study the code, then submit a plan.", "Plan mode")


def _approval(text: str, commands: list[str], save_note: str) -> Approval:
    return Approval(
        kind="plan",
        title="Implement this plan?",
        reason=f"Nothing changes until you accept it. {save_note}".strip(),
        detail=text,
        command="\n".join(commands) or None,
        always="Implement, and allow its commands" if commands else None,
    )


def _keep_planning(decision: Decision, text: str) -> Result:
    if decision.feedback:
        message = declined(decision).text
    else:
        message = "The user wants to keep planning. Ask what to change."
    summary = declined(decision).summary if decision.set_aside else "keep planning"
    return Result(f"{message}\n\nYour plan was:\n{text}", summary, "denied")


def _start_implementing(
    session: SessionAccess, text: str, *, commands: list[str], save_note: str
) -> Result:
    """Switch to Agent mode, and allow the given commands for the rest of the session."""
    grants = [Grant(tool="bash", pattern=command, exact=True) for command in commands]
    session.set_mode("agent", grants)
    session.pin("plan", f"The plan that the user accepted:\n{text}")
    message = "Accepted. Implement it now."
    if commands:
        message += " Its commands are allowed, word for word."
    if save_note:
        message += f" {save_note}"
    return Result(f"{message}\n\n{text}", "accepted")


def _missing_spec_fields(params: PlanParams) -> list[str]:
    return [name for name in _SPEC_FIELDS if not getattr(params, name)]


def _plan_markdown(params: PlanParams) -> str:
    """Return the plan's text. A complete specification is accepted in its place."""
    if params.plan.strip():
        return params.plan.strip()
    if _missing_spec_fields(params):
        raise CreorError("The plan is empty. Give `plan`.")
    return _spec_markdown(params)


def _spec_markdown(params: PlanParams) -> str:
    missing = _missing_spec_fields(params)
    if missing:
        raise CreorError(f"A specification needs {', '.join(missing)}.")
    tasks = [
        f"{number}. **{task.title}** ({task.complexity} complexity) {task.description}".strip()
        for number, task in enumerate(params.tasks, 1)
    ]
    sections = {
        "Tasks": "\n".join(tasks),
        "Architecture": params.architecture,
        "Risks": "\n".join(f"- {risk}" for risk in params.risks),
        "Success criteria": "\n".join(f"- {criterion}" for criterion in params.success_criteria),
    }
    title = " ".join(params.title.split())
    parts = [f"# {title}", params.description]
    parts += [f"## {heading}\n\n{body}" for heading, body in sections.items()]
    text = "\n\n".join(parts)
    if len(text) > MAX_PLAN_CHARS:
        raise CreorError(f"The specification is over {MAX_PLAN_CHARS:,} characters. Shorten it.")
    return text


def _save_spec(session: SessionAccess, title: str, text: str) -> str:
    """Save the specification if the rules allow it, and return a sentence on the outcome."""
    gate = session.gate
    words = re.findall(r"[^\W_]+", title.lower())
    slug = "-".join(words)[:_MAX_SLUG_CHARS] or "spec"
    name = _unused_name(gate.root, f"{SPECS_FOLDER}/{slug}-{session.session_id[:6]}")
    if not _may_save(gate, gate.root / name):
        return "It is not saved as a file: the rules forbid that."
    own_files.write(gate.root, name, f"{text}\n")
    return f"It is saved as {name}."


def _unused_name(root: Path, stem: str) -> str:
    """Choose a new file name, because the user may have edited an earlier version."""
    name = f"{stem}.md"
    number = 1
    while os.path.lexists(root / name):
        number += 1
        name = f"{stem}-{number}.md"
    return name


def _may_save(gate: Gate, path: Path) -> bool:
    is_denied = gate.paths.changing("edit", gate.paths.target(path)).verdict == "deny"
    is_read_only = "read-only" in (gate.sandbox_mode, gate.settings.policy)
    return not (is_denied or is_read_only)
