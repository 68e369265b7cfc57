"""The decision for one call, from the rules, the grants and the session's policy."""

from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

from creor.config.consent import Grant
from creor.config.layers import Config, Layer
from creor.config.schema import DEFAULT, VERDICTS, Verdict
from creor.protocol.effects import ChangePath, Effect, ReadPath, RunCommand
from creor.protocol.tool_names import category_of

Policy = Literal["smart", "read-only", "accept-edits", "full-access", "high"]
_PROTECTED = ("creor.json", "creor.jsonc", ".creor", ".vscode", ".git/hooks", ".git/config")


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    remedy: str = ""  # what would allow it with nobody to ask
    grants: tuple[Grant, ...] = ()  # what "always" would remember


@dataclass(frozen=True)
class Gate:
    root: Path
    config: Config
    grants: tuple[Grant, ...]
    policy: Policy

    def judge(self, tool: str, effects: list[Effect]) -> Ruling:
        rulings = [self._judge(tool, effect) for effect in effects]
        return max(rulings, key=lambda ruling: VERDICTS.index(ruling.verdict))

    def may_read(self, path: Path, below: Path | None = None) -> bool:
        """`below` is a folder that was passed for searching, which passes what it holds."""
        ruling = self._judge("read", ReadPath(path))
        if below and ruling.verdict == "ask":
            return ruling == self._judge("read", ReadPath(below))
        return ruling.verdict == "allow"

    def _judge(self, tool: str, effect: Effect) -> Ruling:
        if self.policy == "read-only" and not isinstance(effect, ReadPath):
            return Ruling("deny", "The policy is read-only.")
        fallback = {ReadPath: "read", ChangePath: "edit", RunCommand: "bash"}[type(effect)]
        names = (tool, fallback, category_of(tool), DEFAULT)
        found = [self._rule(layer, names) for layer in (self.config.project, self.config.user)]
        rules = [rule for rule in found if rule]
        for _, ruling in rules:
            if ruling.verdict == "deny":
                return ruling
        path = effect.workdir if isinstance(effect, RunCommand) else effect.path
        inside = path.is_relative_to(self.root)
        if isinstance(effect, ChangePath) and any(
            path.is_relative_to(self.root / name) for name in _PROTECTED
        ):
            return Ruling("ask", "This file controls what runs in the project.")
        if not inside and self.policy != "high":
            return Ruling("ask", "The path is outside the workspace.", "--auto high")
        grants: tuple[Grant, ...] = ()
        if isinstance(effect, RunCommand):
            grants = (Grant(tool="bash", pattern=effect.command, exact=True),)
            if grants[0] in self.grants:
                return Ruling("allow", "You allowed this command before.")
        for name, ruling in rules:
            if name != DEFAULT:
                return Ruling(ruling.verdict, ruling.reason, ruling.remedy, grants)
        if self.policy == "high" or (
            isinstance(effect, ChangePath) and self.policy in ("accept-edits", "full-access")
        ):
            return Ruling("allow", "The session's policy allows it.")
        for _, ruling in rules:
            return Ruling(ruling.verdict, ruling.reason, ruling.remedy, grants)
        if isinstance(effect, ReadPath):
            if fnmatch(path.name, "*.env") or fnmatch(path.name, ".env.*"):
                return Ruling("ask", "The file may hold secrets.", "--auto high")
            return Ruling("allow", "Reading in the workspace is allowed.")
        if isinstance(effect, ChangePath):
            return Ruling("ask", "Edits ask by default.", "--auto low")
        return Ruling("ask", "Commands ask by default.", "--auto high", grants)

    def _rule(self, layer: Layer, names: tuple[str, ...]) -> tuple[str, Ruling] | None:
        for name in names:
            if verdict := layer.settings.permissions.get(name):
                if verdict == "allow" and layer is self.config.project and not self.config.trusted:
                    return None
                reason = f'"{name}": "{verdict}" in {layer.path}'
                return name, Ruling(verdict, reason, f'"{name}": "allow" in that file')
        return None
