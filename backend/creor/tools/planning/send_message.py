"""The `send_message` tool, with which the running agents of a session write to each other."""

from pydantic import Field

from creor.protocol.base import CreorError
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import MAIN

_MAX_UNREAD = 20


class SendMessageParams(Params):
    to: str = Field(description=f"An agent's job id, `{MAIN}` or `all`")
    message: str = Field(min_length=1, max_length=10_000)


class SendMessage(ActingTool[SendMessageParams]):
    name = "send_message"
    title = "Message"
    description = "Send a message to another running agent, which reads it before its next step."
    limits = f"A message has up to 10,000 characters. An agent may have {_MAX_UNREAD} unread."
    params = SendMessageParams

    def label(self, params: SendMessageParams) -> str:
        return f"to {params.to}: {params.message}"

    async def run(self, params: SendMessageParams, context: Context) -> Result:
        jobs = context.services.session.jobs
        sender = context.services.session.agent_name
        inboxes = {MAIN: jobs.inbox} | {job.info.id: job.inbox for job in jobs.running("agent")}
        inboxes.pop(sender, None)

        recipients = _recipients(params.to, list(inboxes))
        if not recipients:
            others = ", ".join(inboxes) or "none"
            raise CreorError(f"No such agent runs. The others are: {others}.")
        for name in recipients:
            if len(inboxes[name]) >= _MAX_UNREAD:
                raise CreorError(f"{name} has {_MAX_UNREAD} messages to read first. Try later.")
        text = f"A message from the agent {sender}, not from the user:\n{params.message}"
        for name in recipients:
            jobs.tell(inboxes[name], text)
        return Result(f"Sent to {', '.join(recipients)}.", "sent")


def _recipients(address: str, agents: list[str]) -> list[str]:
    name = address.strip().lower()
    if name == "all":
        return agents
    if name == "parent":
        name = MAIN
    return [name] if name in agents else []
