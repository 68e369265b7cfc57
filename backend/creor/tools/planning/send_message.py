from pydantic import Field

from creor.protocol.base import CreorError
from creor.tools.base import ActingTool, Context, Params
from creor.tools.result import Result
from creor.tools.services import MAIN

_MOST_UNREAD = 20


class SendMessageParams(Params):
    to: str = Field(description=f"An agent's job id, `{MAIN}` or `all`")
    message: str = Field(min_length=1, max_length=10_000)


class SendMessage(ActingTool[SendMessageParams]):
    name = "send_message"
    title = "Message"
    description = "Send a message to another running agent. It reads it before its next step."
    limits = f"10,000 characters, and {_MOST_UNREAD} unread messages for each agent."
    params = SendMessageParams

    def label(self, params: SendMessageParams) -> str:
        return f"to {params.to}: {params.message}"

    async def run(self, params: SendMessageParams, context: Context) -> Result:
        services, jobs, to = (
            context.services,
            context.services.session.jobs,
            params.to.strip().lower(),
        )
        inboxes = {MAIN: jobs.inbox} | {job.info.id: job.inbox for job in jobs.running("agent")}
        inboxes.pop(services.session.agent_name, None)
        chosen = [name for name in inboxes if to in (name, "all") or (to, name) == ("parent", MAIN)]
        if not chosen:
            raise CreorError(f"No such agent runs. The others are: {', '.join(inboxes) or 'none'}.")
        if full := [name for name in chosen if len(inboxes[name]) >= _MOST_UNREAD]:
            raise CreorError(f"{full[0]} has {_MOST_UNREAD} messages to read first.")
        sender = services.session.agent_name
        for name in chosen:
            jobs.tell(
                inboxes[name],
                f"A message from the agent {sender}, not from the user:\n{params.message}",
            )
        return Result(f"Sent to {', '.join(chosen)}.", "sent")
