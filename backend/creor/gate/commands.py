"""The verdict on a command line: each simple command and redirection in it is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from creor.config.consent import Grant
from creor.gate import tables
from creor.gate.paths import PathJudge
from creor.gate.powershell import analyse_powershell
from creor.gate.reading_commands import paths_read
from creor.gate.ruling import Case, Ruling, opinions, strictest
from creor.gate.shell import Redirection, Script, SimpleCommand, analyse
from creor.gate.state import GateState
from creor.gate.suggestions import pattern_for
from creor.gate.targets import CommandTarget
from creor.protocol.effects import RunCommand
from creor.protocol.tool_names import SHELLS

_READS = Ruling("allow", "The command only reads.")
_MAX_PATTERNS = 5


@dataclass(frozen=True)
class CommandRuling:
    ruling: Ruling
    script: Script
    only_reads: bool = False  # it is allowed for that reason alone, so it runs read-only
    network: bool = False  # a grant includes it
    writes_to: tuple[Path, ...] = ()  # its redirections, which the verdict covers
    patterns: tuple[Grant, ...] = ()  # that would name it


class CommandJudge:
    def __init__(self, standing: GateState, tool: str, effect: RunCommand) -> None:
        self._standing, self._tool, self._effect = standing, tool, effect
        self._paths = PathJudge(standing)
        read = analyse_powershell if tool == "powershell" else analyse
        self._script = read(effect.command, effect.workdir)

    def judge(self) -> CommandRuling:
        standing, script = self._standing, self._script
        if standing.sandbox_mode == "read-only" and not standing.sandbox_works:
            reason = "The sandbox is set to read-only, and none works here. See `creor doctor`."
            return CommandRuling(Ruling("deny", reason), script)
        commands = script.commands or [SimpleCommand([], (), self._effect.workdir, [])]
        parts = [self._part(command, standing.grants) for command in commands]
        places = [self._paths.entering(self._paths.target(self._effect.workdir))]
        places += [self._redirection(each) for each in script.redirections]
        stops = [place for place in places if place.verdict != "allow"]
        asking = [c for c, part in zip(commands, parts, strict=True) if part.verdict == "ask"]
        grants = self._suggest(asking or [c for c in commands if paths_read(c) is None])
        parts = [replace(part, grants=grants) if part.verdict == "ask" else part for part in parts]
        networked = [part for part in parts if part.by_grant and part.by_grant.network]
        return CommandRuling(
            strictest(parts + stops),
            script,
            only_reads=not stops and all(part is _READS for part in parts),
            network=bool(networked)
            and all(
                part in networked or self._only_reads(command)
                for command, part in zip(commands, parts, strict=True)
            ),
            writes_to=tuple(r.path for r in script.redirections if r.writes and r.path),
            patterns=grants,
        )

    def _part(self, command: SimpleCommand, grants: Sequence[Grant]) -> Ruling:
        standing, target = self._standing, CommandTarget(command)
        found = opinions(
            standing.config, lambda rules: tables.standing_in(rules, self._tool, "bash", target)
        )
        if command.is_unknown and self._has_exceptions():
            found = [opinion for opinion in found if opinion.verdict != "allow"]
        matching = [
            grant
            for grant in grants
            if grant.tool == self._tool
            if (
                grant.pattern == self._effect.command
                if grant.exact
                else target.matches(grant.pattern, widely=False)
            )
        ]
        policy = standing.settings.policy
        by_policy = policy == "high" or (policy == "full-access" and standing.is_sandboxed)
        return Case(target, found, matching, by_policy, lambda: self._smart(command)).decide(policy)

    def _has_exceptions(self) -> bool:
        config = self._standing.config
        rules = config.user.settings.permissions + config.project.settings.permissions
        about_commands = (rule for rule in rules if rule.subject in (*SHELLS, "shell"))
        return any(rule.pattern and rule.verdict != "allow" for rule in about_commands)

    def _smart(self, command: SimpleCommand) -> Ruling:
        standing = self._standing
        if standing.is_sandboxed and self._only_reads(command):
            return _READS
        if command.is_unknown:
            reason = "What this runs cannot be told beforehand."
        elif standing.is_sandboxed:
            reason = "Commands ask by default."
        elif standing.sandbox_works:
            reason = "Commands ask while the sandbox is off."
        else:
            reason = "Commands ask, since no sandbox works here. See `creor doctor`."
        return Ruling("ask", reason, "--auto medium" if standing.is_sandboxed else "--auto high")

    def _only_reads(self, command: SimpleCommand) -> bool:
        script, paths = self._script, paths_read(command)
        if paths is None or not script.is_plain:
            return False
        if any(each.writes or not each.path for each in script.redirections):
            return False
        paths += [each.path for each in script.redirections if each.path]
        targets = map(self._paths.target, dict.fromkeys(paths))
        return all(self._paths.reading("read", target).verdict == "allow" for target in targets)

    def _redirection(self, redirection: Redirection) -> Ruling:
        if not redirection.path:
            return Ruling("allow", "")
        standing, target = self._standing, self._paths.target(redirection.path)
        if not redirection.writes:
            ruling = self._paths.reading("read", target)
        elif lock := standing.lock_on("edit"):
            ruling = Ruling("deny", lock)
        else:
            ruling = self._paths.changing("edit", target, redirected=True)
        if standing.is_scratch(redirection.path) and ruling.verdict == "ask":
            return Ruling("allow", "")
        return replace(ruling, reason=f"{target.inner or target.path}: {ruling.reason}")

    def _suggest(self, asking: list[SimpleCommand]) -> tuple[Grant, ...]:
        """Patterns that would really let it through, else the whole line as it stands."""
        patterns = dict.fromkeys(map(pattern_for, asking))
        grants = tuple(Grant(tool=self._tool, pattern=p) for p in patterns if p)
        if len(grants) == len(patterns) <= _MAX_PATTERNS and all(
            self._part(command, grants).verdict == "allow" for command in asking
        ):
            return grants
        return (Grant(tool=self._tool, pattern=self._effect.command, exact=True),)
