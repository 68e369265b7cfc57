"""The permission that a call needs before it starts, and for effects that show while it runs."""

from creor.agent.dispatch.authorize import Card, CardAnswer, EffectsRequest
from creor.agent.state.calls import Call, failed
from creor.agent.state.permissions import Permissions
from creor.agent.state.working_directory import WorkingDirectory
from creor.gate.ruling import Ruling
from creor.gate.verdicts import Gate
from creor.protocol.approvals import Decision
from creor.protocol.effects import Effect, EnterFolder, ReachPrivate, ReadPath
from creor.tools.base import EditingTool
from creor.tools.outside.base import OutsideTool
from creor.tools.result import Result


class CallRequest(EffectsRequest):
    """Asks to start any call but a command. An edit's changes get their own review later."""

    def __init__(self, call: Call, directory: WorkingDirectory, gate: Gate) -> None:
        super().__init__(call.tool.name, call.effects)
        self._call = call
        self._gate = gate
        self._workspace = directory.workspace
        self._seen = directory.seen
        self._enters_a_folder = False

    async def card(self, ruling: Ruling) -> Card | None:
        effects = self._effects
        tool = self._call.tool
        if isinstance(tool, EditingTool):
            # Preparing the diff reads the files, so only that needs consent now.
            effects = [effect for effect in effects if self._is_first_read(effect)]
            if not effects:
                return None
            ruling = self._gate.judge(self._tool, effects)
        if ruling.verdict == "allow":
            return None

        read_paths = [effect.path for effect in effects if isinstance(effect, ReadPath)]
        self._enters_a_folder = any(isinstance(effect, EnterFolder) for effect in effects)
        if self._enters_a_folder:
            title = "Let the model work in this folder, for this session?"
        elif read_paths:
            title = "Let the model read this?"
        elif isinstance(tool, OutsideTool):
            title = f"Allow “{tool.title}”?"
        else:
            title = f"Allow `{self._tool}`?"
        if not read_paths:
            detail = tool.details(self._call.params) or self._call.target
            return self._card_with_grants(ruling, kind="tool", title=title, detail=detail)
        names = dict.fromkeys(map(self._workspace.display, read_paths))
        return self._card_with_grants(ruling, kind="read", title=title, detail="\n".join(names))

    async def take_answer(self, answer: CardAnswer) -> Result | None:
        if refusal := await super().take_answer(answer):
            return refusal
        # A link may have been pointed at another file while the card waited.
        if self._call.tool.effects(self._call.params, self._workspace) != self._effects:
            return failed("The path led elsewhere by the time it was allowed. Check it and retry.")
        return None

    async def remember(self, decision: Decision, permissions: Permissions) -> None:
        if self._enters_a_folder and decision.choice != "always":
            # That card asks for the whole session.
            decision = Decision(choice="always", scope="session")
        await super().remember(decision, permissions)

    def _is_first_read(self, effect: Effect) -> bool:
        return isinstance(effect, ReadPath) and not self._seen.was_read(effect.path)


class LateEffectRequest(EffectsRequest):
    """Asks for an effect that shows only while a tool runs: a redirect or a private address."""

    def __init__(self, tool: str, effect: Effect) -> None:
        super().__init__(tool, [effect])
        self.url: str = getattr(effect, "url", "")
        self._is_private = isinstance(effect, ReachPrivate)

    async def card(self, ruling: Ruling) -> Card | None:
        if ruling.verdict == "allow":
            return None
        title = "Reach this private address?" if self._is_private else "Follow this redirect?"
        return self._card_with_grants(ruling, kind="tool", title=title, detail=self.url)
