"""Judges a command line, by judging each simple command and each redirection in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from creor.config.consent import Grant
from creor.gate import precedence
from creor.gate.decision import decide, find_rule_matches, without_general_asks
from creor.gate.paths import PathJudge
from creor.gate.powershell import analyse_powershell
from creor.gate.reading_commands import paths_read
from creor.gate.ruling import Ruling, strictest
from creor.gate.secret_files import secret_files_named_by
from creor.gate.shell import Redirection, Script, SimpleCommand, analyse
from creor.gate.state import SANDBOXED_COMMANDS, GateState
from creor.gate.suggestions import pattern_for
from creor.gate.targets import CommandTarget
from creor.protocol.effects import RunCommand
from creor.protocol.tool_names import SHELLS

_ONLY_READS = Ruling("allow", "The command only reads.")
_MAX_SUGGESTED_PATTERNS = 5


@dataclass(frozen=True)
class CommandRuling:
    """The ruling on a command line, with what the sandbox and an approval need to know."""

    ruling: Ruling
    script: Script
    only_reads: bool = False  # It is allowed only because it reads, so it has to run read-only.
    network: bool = False  # Remembered grants let it use the network.
    writes_to: tuple[Path, ...] = ()  # Its redirections write these, and the verdict covers them.
    patterns: tuple[Grant, ...] = ()  # "Always allow" would remember these.


class CommandJudge:
    """Judges one command line of the bash or powershell tool."""

    def __init__(self, state: GateState, tool: str, effect: RunCommand) -> None:
        self._state = state
        self._tool = tool
        self._effect = effect
        self._paths = PathJudge(state)
        if tool == "powershell":
            self._script = analyse_powershell(effect.command, effect.workdir)
        else:
            self._script = analyse(effect.command, effect.workdir, effect.input)

    def judge(self) -> CommandRuling:
        script = self._script
        if self._state.sandbox_mode == "read-only" and not self._state.sandbox_works:
            reason = (
                "Commands cannot run, because the sandbox is set to read-only and no sandbox works"
                " here. Run `creor doctor` to see why."
            )
            return CommandRuling(Ruling("deny", reason), script)

        commands = script.commands
        if not commands:  # A line such as `> file` is still judged, as one empty command.
            commands = [
                SimpleCommand(assignments=[], words=(), workdir=self._effect.workdir, pipeline=[])
            ]
        rulings = {
            command: self._judge_command(command, self._state.grants) for command in commands
        }
        path_rulings = [*self._judge_paths(), *self._judge_writes_under_a_grant(rulings)]
        path_objections = [ruling for ruling in path_rulings if ruling.verdict != "allow"]

        asking = [command for command in commands if rulings[command].verdict == "ask"]
        if asking:
            grants = self._suggest_grants(asking)
        else:
            # The sandbox may still stop the line, and the approval that follows offers grants too.
            not_reading = [command for command in commands if paths_read(command) is None]
            grants = self._suggest_grants(not_reading)
        for command in asking:
            rulings[command] = replace(rulings[command], grants=grants)

        only_reads = not path_objections and all(each is _ONLY_READS for each in rulings.values())
        if lock := self._state.why_commands_may_only_read:
            only_reads = True
            if not self._is_sure_to_only_read(commands):
                path_objections.insert(0, Ruling("deny", lock))
        written = [redirection.path for redirection in script.redirections if redirection.writes]
        return CommandRuling(
            ruling=strictest([*rulings.values(), *path_objections]),
            script=script,
            only_reads=only_reads,
            network=self._is_network_granted(rulings),
            writes_to=tuple(path for path in written if path),
            patterns=grants,
        )

    def _judge_command(self, command: SimpleCommand, grants: Sequence[Grant]) -> Ruling:
        target = CommandTarget(command)
        matches = find_rule_matches(
            self._state.config,
            lambda rules: precedence.for_tool_or_base(rules, self._tool, target, base="bash"),
        )
        if command.is_unknown and self._has_restricting_patterns():
            # The command could turn out to be one of the restricted ones.
            matches = [match for match in matches if match.verdict != "allow"]
        if self._state.works_unasked and self._state.is_sandboxed:
            matches = without_general_asks(matches)
        return decide(
            target,
            matches=matches,
            grants=[grant for grant in grants if self._grant_matches(grant, target)],
            policy=self._state.policy,
            policy_allows=self._policy_allows_commands(),
            built_in_ruling=lambda: self._built_in_ruling(command),
        )

    def _grant_matches(self, grant: Grant, target: CommandTarget) -> bool:
        if grant.tool != self._tool:
            return False
        if grant.exact:
            return grant.pattern == self._effect.command and not self._effect.input
        return target.matches(grant.pattern, widely=False)

    def _policy_allows_commands(self) -> bool:
        policy = self._state.policy
        if policy == "high":
            return True
        allows_sandboxed = policy == "full-access" or SANDBOXED_COMMANDS in self._state.grants
        return allows_sandboxed and self._state.is_sandboxed

    def _has_restricting_patterns(self) -> bool:
        """Return whether any pattern denies a command or asks for approval of one."""
        rules = self._state.config.all_rules
        command_rules = (rule for rule in rules if rule.subject in (*SHELLS, "shell"))
        return any(rule.pattern and rule.verdict != "allow" for rule in command_rules)

    def _built_in_ruling(self, command: SimpleCommand) -> Ruling:
        is_sandboxed = self._state.is_sandboxed
        if is_sandboxed and self._only_reads(command):
            return _ONLY_READS
        if command.is_unknown:
            reason = "Creor cannot tell in advance what this command will run."
        elif is_sandboxed:
            reason = "Commands need approval by default."
        elif self._state.sandbox_works:
            reason = "Commands need approval while the sandbox is off."
        else:
            reason = (
                "Commands need approval, because no sandbox works here."
                " Run `creor doctor` to see why."
            )
        remedy = "--auto medium" if is_sandboxed else "--auto high"
        return Ruling("ask", reason, remedy=remedy)

    def _only_reads(self, command: SimpleCommand) -> bool:
        """Return whether a command does nothing but read paths that may be read without asking."""
        paths = paths_read(command)
        if paths is None or not self._script.is_plain:
            return False
        for redirection in self._script.redirections:
            if redirection.writes or redirection.path is None:
                return False
            paths.append(redirection.path)
        targets = map(self._paths.target, dict.fromkeys(paths))
        return all(self._paths.reading("read", target).verdict == "allow" for target in targets)

    def _is_sure_to_only_read(self, commands: list[SimpleCommand]) -> bool:
        """Return whether the line only reads, whatever it reads, and a sandbox holds it to that."""
        if not self._state.is_sandboxed or not self._script.is_plain or self._writes_a_file():
            return False
        return all(paths_read(command) is not None for command in commands)

    def _writes_a_file(self) -> bool:
        return any(redirection.writes for redirection in self._script.redirections)

    def _is_network_granted(self, rulings: dict[SimpleCommand, Ruling]) -> bool:
        """Return whether a grant gives some commands the network, and all others only read."""
        without_network = [
            command
            for command, ruling in rulings.items()
            if ruling.by_grant is None or not ruling.by_grant.network
        ]
        if len(without_network) == len(rulings):
            return False
        return all(self._only_reads(command) for command in without_network)

    def _judge_paths(self) -> list[Ruling]:
        """Judge the working directory and the file of each redirection."""
        workdir = self._effect.workdir
        entering = self._paths.entering(self._paths.target(workdir))
        is_own_tmp = entering.verdict == "ask" and self._state.is_scratch(workdir)
        rulings = [] if is_own_tmp else [entering]
        rulings.extend(map(self._judge_redirection, self._script.redirections))
        return rulings + self._judge_secret_files()

    def _judge_secret_files(self) -> list[Ruling]:
        """Ask about a .env file that a command names. A denied one is hidden by the sandbox."""
        rulings = []
        for command in self._script.commands:
            for path in secret_files_named_by(command, self._state.places):
                target = self._paths.target(path)
                ruling = self._paths.reading("read", target)
                if ruling.verdict == "ask" and not self._state.is_scratch(path):
                    rulings.append(
                        replace(ruling, reason=f"{target.display_name}: {ruling.reason}")
                    )
        return rulings

    def _judge_writes_under_a_grant(self, rulings: dict[SimpleCommand, Ruling]) -> list[Ruling]:
        """A grant such as `cat *` shows no redirection, so a write by one is judged as an edit."""
        by_pattern = [
            command
            for command, ruling in rulings.items()
            if ruling.by_grant and not ruling.by_grant.exact
        ]
        exact = Grant(tool=self._tool, pattern=self._effect.command, exact=True)
        if not by_pattern or exact in self._state.grants or self._policy_allows_commands():
            return []
        edits = []
        for redirection in self._script.redirections:
            path = redirection.path
            if not redirection.writes or (path and self._state.is_scratch(path)):
                continue
            target = self._paths.target(path) if path else None
            if target is None or self._paths.changing("edit", target).verdict != "allow":
                name = target.display_name if target else "a file"
                reason = f"It writes {name}, which your earlier approval does not cover."
                edits.append(Ruling("ask", reason, remedy="--auto medium", grants=(exact,)))
        return edits

    def _judge_redirection(self, redirection: Redirection) -> Ruling:
        if redirection.path is None:
            return Ruling("allow", "")  # The path is not known yet, so it is left to the sandbox.
        target = self._paths.target(redirection.path)
        if not redirection.writes:
            ruling = self._paths.reading("read", target)
        elif lock := self._state.why_locked("edit"):
            ruling = Ruling("deny", lock)
        else:
            ruling = self._paths.changing("edit", target, redirected=True)
        if ruling.verdict == "ask" and self._state.is_scratch(redirection.path):
            return Ruling("allow", "")
        return replace(ruling, reason=f"{target.display_name}: {ruling.reason}")

    def _suggest_grants(self, commands: list[SimpleCommand]) -> tuple[Grant, ...]:
        """Return patterns that would really allow the commands, or else the exact command line."""
        exact = Grant(tool=self._tool, pattern=self._effect.command, exact=True)
        if self._effect.input:  # The same words would do something else with other input.
            return ()
        if self._writes_a_file():
            return (exact,)
        patterns = dict.fromkeys(map(pattern_for, commands))
        grants = tuple(Grant(tool=self._tool, pattern=pattern) for pattern in patterns if pattern)
        each_has_a_pattern = len(grants) == len(patterns)
        if each_has_a_pattern and len(grants) <= _MAX_SUGGESTED_PATTERNS:
            verdicts = (self._judge_command(command, grants).verdict for command in commands)
            if all(verdict == "allow" for verdict in verdicts):
                return grants
        return (exact,)
