"""The verdict on one call: the strictest of those on its effects."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from creor.config.consent import Grant
from creor.config.rules import Rule
from creor.gate import tables
from creor.gate.commands import CommandJudge, CommandRuling
from creor.gate.paths import PathJudge
from creor.gate.ruling import Case, Ruling, opinions, strictest
from creor.gate.state import GateState
from creor.gate.targets import NameTarget, Target, UrlTarget
from creor.protocol import effects
from creor.protocol.effects import Effect
from creor.protocol.tool_names import category_of
from creor.protocol.tool_traits import Access, traits_of


class Gate(GateState):
    @cached_property
    def paths(self) -> PathJudge:
        return PathJudge(self)

    def judge(self, tool: str, all_effects: list[Effect]) -> Ruling:
        if lock := self.lock_on(tool):
            return Ruling("deny", lock)
        return strictest(self._judge(tool, each) for each in all_effects or [effects.UseTool()])

    def command(self, tool: str, effect: effects.RunCommand) -> CommandRuling:
        judged = CommandJudge(self, tool, effect).judge()
        lock = self.lock_on(tool)
        return replace(judged, ruling=Ruling("deny", lock)) if lock else judged

    def may_read(self, path: Path) -> bool:
        return self.paths.reading("read", self.paths.target(path)).verdict == "allow"

    def may_open(self, path: Path) -> bool:
        """Whether an approval can let a sandboxed command change it."""
        if self.lock_on("edit") or self.paths.access(path.as_posix())[0] in ("hidden", "read-only"):
            return False
        return self.paths.changing("edit", self.paths.target(path)).verdict != "deny"

    def _judge(self, tool: str, effect: Effect) -> Ruling:
        paths = self.paths
        match effect:
            case effects.ReadPath(path):
                return paths.reading(tool, paths.target(path))
            case effects.ChangePath(path):
                return paths.changing(tool, paths.target(path))
            case effects.EnterFolder(path):
                return paths.entering(paths.target(path))
            case effects.RunCommand():
                return self.command(tool, effect).ruling
            case effects.ReachUrl(url):
                target = UrlTarget.of(url)
                return self._other(tool, target, target.host)
            case effects.ReachPrivate(url, address):
                return self._private(tool, UrlTarget.of(url), address)
            case effects.UseTool(name, aliases):
                return self._other(tool, NameTarget(name, aliases), name or "*")

    def _private(self, tool: str, target: UrlTarget, address: str) -> Ruling:
        """No policy but `bypass` allows it, nor any rule that does not name the host."""
        origin = "/".join(target.url.split("/")[:3])
        grant = Grant(tool=tool, pattern=f"{origin} at {address}", exact=True)
        found = opinions(self.config, lambda rules: tables.for_tool(rules, tool, target))
        allows = (r.pattern for each in found if each.verdict == "allow" for r in each.rules)
        hosts = (pattern.split("://")[-1].split("/")[0] for pattern in allows if pattern)
        is_named = any("*" not in host.removesuffix(":*") and "?" not in host for host in hosts)
        if self.settings.policy == "bypass" or is_named or grant in self.grants:
            return Ruling("allow", "That address is allowed.")
        reason = f"{target.host} is at {address}, on this machine or a private network."
        return Ruling("ask", reason, str(Rule(tool, target.host, "allow")), (grant,))

    def _other(self, tool: str, target: Target, name: str) -> Ruling:
        found = opinions(self.config, lambda rules: tables.for_tool(rules, tool, target))
        access = traits_of(tool).access
        if access is Access.SESSION:
            found = [opinion for opinion in found if not opinion.is_default]
        grants = [
            grant
            for grant in self.grants
            if grant.tool == tool
            and not grant.exact
            and target.matches(grant.pattern, widely=False)
        ]
        smart = (
            Ruling("allow", f"`{tool}` is allowed by default.")
            if access in (Access.SESSION, Access.HARMLESS)
            else Ruling("ask", f"`{tool}` asks by default.", "--auto high")
        )
        reaches_out = category_of(tool) in ("web", "mcp") or access in (
            Access.ACTS_OUTSIDE,
            Access.CHANGES_WORKSPACE,
        )
        by_policy = self.settings.policy == "high" and reaches_out
        ruling = Case(target, found, grants, by_policy, lambda: smart).decide(self.settings.policy)
        offered = (Grant(tool=tool, pattern=name),) if not {*"*?"} & {*name} or name == "*" else ()
        return replace(ruling, grants=offered) if ruling.verdict == "ask" else ruling
