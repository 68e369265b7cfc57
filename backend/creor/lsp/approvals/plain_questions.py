"""Asks the model's questions in an editor that has only prompts with buttons."""

from creor.lsp.client.prompts import Prompts
from creor.protocol.approvals import Approval, Decision
from creor.protocol.questions import Question

_DONE = "Done"
_SKIP = "Skip"


async def ask_by_prompts(prompts: Prompts, prefix: str, approval: Approval) -> Decision | None:
    """Return None if the answer has to be typed. The user's next message is then the answer."""
    heading = f"{prefix}: {approval.title}"
    if approval.detail:  # An MCP server's form means little without its sender and its message.
        heading += f"\n{approval.detail}"
        prefix = heading
    if all(question.options for question in approval.questions):
        answers = [await _choose(prompts, prefix, question) for question in approval.questions]
        # Dismissing every prompt must not accept a form with its defaults.
        return Decision(choice="allow" if any(answers) else "deny", answers=answers)

    lines = [heading]
    for question in approval.questions:
        lines.append(f"{question.text} {' / '.join(question.options)}".strip())
        lines += _describe_options(question)
    lines.append("Answer with your next message.")
    if await prompts.choose("\n".join(lines), ["OK", _SKIP]) == _SKIP:
        return Decision(choice="deny")
    return None


async def _choose(prompts: Prompts, prefix: str, question: Question) -> list[str]:
    """Ask once, or once for each pick if the question takes several answers."""
    chosen: list[str] = []
    while remaining := [option for option in question.options if option not in chosen]:
        text = f"{prefix}: {question.text}"
        if chosen:
            text += f" So far: {', '.join(chosen)}."
        text = "\n".join([text, *_describe_options(question)])
        way_out = _DONE if chosen else _SKIP
        title = await prompts.choose(text, [*remaining, way_out])
        if title is None or title not in remaining:
            break
        chosen.append(title)
        if question.kind != "multiple":
            break
    return chosen


def _describe_options(question: Question) -> list[str]:
    return [f"{option}: {description}" for option, description in question.descriptions.items()]
