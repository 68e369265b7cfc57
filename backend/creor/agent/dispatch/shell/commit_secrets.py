"""Asks before a command commits something that looks like a secret."""

from dataclasses import dataclass, replace

from creor.agent.dispatch.authorize import Card, CardAnswer, PermissionRequest, authorize, refused
from creor.agent.dispatch.shell.judged_command import JudgedCommand, judge_command
from creor.agent.state.turn import Turn
from creor.gate.commits import find_commit
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Approval
from creor.protocol.base import CreorError, describe_error
from creor.tools.result import Result, declined
from creor.workspace.git.commit_content import added_lines
from creor.workspace.git.secret_scan import scan

_NOBODY_TO_ASK = "This needs approval, and there is nobody to ask."
_REMEDY = (
    "Take a real secret out of the commit. If the value is made up, as in a test's fixture, end "
    "its line with the comment `pragma: allowlist secret`, and commit again."
)


async def check_commit_for_secrets(turn: Turn, judged: JudgedCommand) -> Result | None:
    """Return None if the command commits nothing like a secret, or if the user allows it."""
    root = turn.project.root
    commit = find_commit(judged.analysis.script, root)
    if not commit:
        return None
    try:
        added = await added_lines(commit, root)
        added["(the command)"] = list(enumerate(judged.command.text.split("\n"), 1))
        findings = (await scan(added)).text()
        reason = "The commit may hold a secret."
    except (CreorError, OSError) as error:
        findings = describe_error(error)
        reason = "The commit could not be scanned for secrets."
    if not findings:
        return None
    return await authorize(_CommitRequest(judged, reason, findings), turn.permissions, turn.user)


@dataclass(frozen=True)
class _CommitRequest(PermissionRequest):
    judged: JudgedCommand
    reason: str
    findings: str

    async def judge(self, gate: Gate) -> Ruling:
        """Always ask, because no rule or policy can allow a secret."""
        return Ruling("ask", self.reason)

    async def card(self, ruling: Ruling) -> Card:
        approval = Approval(
            kind="secret",
            title="Commit anyway?",
            reason=self.reason,
            detail=self.findings,
            command=self.judged.command.text,
        )
        return Card(approval)

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        if answer.decision.allowed:
            return None
        result = declined(answer.decision)
        return replace(result, text=f"{self.reason}\n{self.findings}\n{result.text}")

    async def judge_again(self, gate: Gate) -> Ruling:
        return (await judge_command(gate, self.judged.tool, self.judged.command)).analysis.ruling

    def refusal(self, ruling: Ruling) -> Result:
        result = refused(ruling)
        if ruling.verdict == "deny":
            return result
        text = f"{_NOBODY_TO_ASK} {self.reason}\n{self.findings}\n{_REMEDY}"
        return replace(result, text=text, summary=f"needs approval. {self.reason}")
