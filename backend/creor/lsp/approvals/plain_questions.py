"""The model's questions in an editor that has only prompts with buttons."""

from creor.lsp.client.prompts import Prompts
from creor.protocol.approvals import Approval, Decision
from creor.protocol.questions import Question

_DONE, _SKIP = "Done", "Skip"


async def ask_by_prompts(prompts: Prompts, speaker: str, approval: Approval) -> Decision | None:
    """None where it takes typing. The user's next message is the answer then."""
    if any(not question.options for question in approval.questions):
        texts = [f"{q.text} {' / '.join(q.options)}".strip() for q in approval.questions]
        text = "\n".join([f"{speaker}: {approval.title}", *texts, "Answer with your next message."])
        return (
            Decision(choice="deny") if await prompts.choose(text, ["OK", _SKIP]) == _SKIP else None
        )
    answers = [await _choose(prompts, speaker, question) for question in approval.questions]
    return Decision(choice="allow", answers=answers)


async def _choose(prompts: Prompts, speaker: str, question: Question) -> list[str]:
    chosen: list[str] = []
    while rest := [option for option in question.options if option not in chosen]:
        so_far = f" So far: {', '.join(chosen)}." * bool(chosen)
        last = _DONE if chosen else _SKIP
        title = await prompts.choose(f"{speaker}: {question.text}{so_far}", [*rest, last])
        if title is None or title not in rest:
            break
        chosen.append(title)
        if question.kind != "multiple":
            break
    return chosen
