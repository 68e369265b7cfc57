"""The gate's entry point. The verdict on a tool call is the strictest verdict on its effects."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from creor.config.consent import Grant
from creor.config.rules import Rule
from creor.gate import precedence
from creor.gate.commands import CommandJudge, CommandRuling
from creor.gate.decision import RuleMatch, decide, find_rule_matches
from creor.gate.paths import PathJudge
from creor.gate.ruling import Ruling, strictest
from creor.gate.state import GateState
from creor.gate.targets import NameTarget, Target, UrlTarget
from creor.protocol import effects
from creor.protocol.effects import Effect
from creor.protocol.tool_names import category_of
from creor.protocol.tool_traits import Access, traits_of


class Gate(GateState):
    """Judges tool calls against one snapshot of the rules, settings and grants."""

    @cached_property
    def paths(self) -> PathJudge:
        return PathJudge(self)

    def judge(self, tool: str, all_effects: list[Effect]) -> Ruling:
        """Judge a whole call. A call that declares no effects is judged by its tool's name."""
        lock = self.why_locked(tool)
        if lock and not self._passes_the_mode(tool, all_effects):
            return Ruling("deny", lock)
        if not all_effects:
            all_effects = [effects.UseTool()]
        return strictest(self._judge_effect(tool, effect) for effect in all_effects)

    def judge_command(self, tool: str, effect: effects.RunCommand) -> CommandRuling:
        """Judge a command line, and also return what is needed to run it."""
        judged = CommandJudge(self, tool, effect).judge()
        if lock := self.why_locked(tool):
            return replace(judged, ruling=Ruling("deny", lock))
        return judged

    def may_read(self, path: Path) -> bool:
        """Return whether a path may be read without asking."""
        return self.paths.reading("read", self.paths.target(path)).verdict == "allow"

    def may_make_writable(self, path: Path) -> bool:
        """Return whether an approval can let a sandboxed command change a path."""
        if self.why_locked("edit"):
            return False
        access, _ = self.paths.access(path.as_posix())
        if access in ("hidden", "read-only"):
            return False
        return self.paths.changing("edit", self.paths.target(path)).verdict != "deny"

    def _passes_the_mode(self, tool: str, all_effects: list[Effect]) -> bool:
        """A mode that changes nothing admits an MCP tool that is allowed and marked read-only."""
        if self.settings.policy == "read-only" or len(all_effects) != 1:
            return False
        [effect] = all_effects
        if not (isinstance(effect, effects.UseTool) and effect.only_reads):
            return False
        return self._judge_effect(tool, effect).verdict == "allow"

    def _judge_effect(self, tool: str, effect: Effect) -> Ruling:
        paths = self.paths
        match effect:
            case effects.ReadPath(path):
                return paths.reading(tool, paths.target(path))
            case effects.ChangePath(path):
                return paths.changing(tool, paths.target(path))
            case effects.EnterFolder(path):
                return paths.entering(paths.target(path))
            case effects.RunCommand():
                return self.judge_command(tool, effect).ruling
            case effects.ReachUrl(url):
                target = UrlTarget.of(url)
                return self._judge_tool_use(tool, target, name=target.host)
            case effects.ReachPrivate(url, address):
                return self._judge_private_address(tool, UrlTarget.of(url), address)
            case effects.UseTool(name, aliases):
                return self._judge_tool_use(tool, NameTarget(name, aliases), name=name or "*")

    def _judge_private_address(self, tool: str, target: UrlTarget, address: str) -> Ruling:
        """Judge a URL that leads to the user's machine or to a private network.

        Only the bypass policy, a grant for this very address, or a rule that names the host without
        wildcards allows it.
        """
        origin = "/".join(target.url.split("/")[:3])
        grant = Grant(tool=tool, pattern=f"{origin} at {address}", exact=True)
        rule_names_host = _allows_a_literal_host(self._rule_matches(tool, target))
        is_allowed = self.settings.policy == "bypass" or rule_names_host or grant in self.grants
        if is_allowed:
            return Ruling("allow", "That address is allowed.")
        return Ruling(
            "ask",
            reason=f"{target.host} is at {address}, on this machine or a private network.",
            remedy=str(Rule(tool, target.host, "allow")),
            grants=(grant,),
        )

    def _judge_tool_use(self, tool: str, target: Target, *, name: str) -> Ruling:
        """Judge an effect on a URL or a name. "Always allow" would remember `name`."""
        matches = self._rule_matches(tool, target)
        if traits_of(tool).access is Access.SESSION:
            # The catch-all rule does not apply to a tool that only touches the session.
            matches = [match for match in matches if not match.is_default]
        grants = [grant for grant in self.grants if grant.tool == tool and not grant.exact]
        ruling = decide(
            target,
            matches=matches,
            grants=[grant for grant in grants if target.matches(grant.pattern, widely=False)],
            policy=self.settings.policy,
            policy_allows=self.settings.policy == "high" and _reaches_beyond_session(tool),
            built_in_ruling=lambda: _built_in_ruling(tool),
        )
        if ruling.verdict != "ask":
            return ruling
        has_wildcards = "*" in name or "?" in name
        if has_wildcards and name != "*":
            # As a pattern, this name would also allow others, so no grant is offered.
            return ruling
        return replace(ruling, grants=(Grant(tool=tool, pattern=name),))

    def _rule_matches(self, tool: str, target: Target) -> list[RuleMatch]:
        return find_rule_matches(
            self.config, lambda rules: precedence.for_tool(rules, tool, target)
        )


def _built_in_ruling(tool: str) -> Ruling:
    if traits_of(tool).access in (Access.SESSION, Access.HARMLESS):
        return Ruling("allow", f"`{tool}` is allowed by default.")
    return Ruling("ask", f"`{tool}` needs approval by default.", remedy="--auto high")


def _reaches_beyond_session(tool: str) -> bool:
    if category_of(tool) in ("web", "mcp"):
        return True
    return traits_of(tool).access in (Access.ACTS_OUTSIDE, Access.CHANGES_WORKSPACE)


def _allows_a_literal_host(matches: list[RuleMatch]) -> bool:
    """Return whether an `allow` rule has no wildcard in its host. Its port may be `*`."""
    for match in matches:
        if match.verdict != "allow":
            continue
        for rule in match.rules:
            if not rule.pattern:
                continue
            host = rule.pattern.split("://")[-1].split("/")[0].removesuffix(":*")
            if "*" not in host and "?" not in host:
                return True
    return False
