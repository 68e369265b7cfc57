"""The order in which rules, remembered grants and the session's policy decide one effect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from creor.config.consent import Grant
from creor.config.layers import Config
from creor.config.rules import DEFAULT, Rule, Verdict
from creor.gate.precedence import WinningRules, is_narrower
from creor.gate.ruling import Ruling
from creor.gate.targets import Target


@dataclass(frozen=True)
class RuleMatch:
    """The rules of one creor.json that win for one effect. There is at least one."""

    file: Path
    rules: WinningRules

    @property
    def rule(self) -> Rule:
        """Return the narrowest of the rules, which is the one that the user is shown."""
        return self.rules[0]

    @property
    def verdict(self) -> Verdict:
        return self.rule.verdict

    @property
    def is_default(self) -> bool:
        """Return whether only the file's catch-all rule, `"*"`, matched."""
        return self.rule.subject == DEFAULT

    def ruling(self) -> Ruling:
        allowing_rule = replace(self.rule, verdict="allow")
        return Ruling(
            self.verdict,
            reason=f"{self.rule} in {self.file}.",
            remedy=f"{allowing_rule} in that file",
            explanation=f"A rule in {self.file} says to {self.verdict} {self.rule.scope}.",
        )


def find_rule_matches(
    config: Config, find_winners: Callable[[Sequence[Rule]], WinningRules]
) -> list[RuleMatch]:
    """Return what the project's file says about an effect, and then what the user's file says.

    An `allow` in the project's file does not count until the project is trusted.
    """
    matches = []
    for layer in (config.project, config.user):
        if not layer.settings.permissions:
            continue
        winners = find_winners(layer.settings.permissions)
        if not winners:
            continue
        may_allow = config.trusted or layer is config.user
        if may_allow or winners[0].verdict != "allow":
            matches.append(RuleMatch(layer.path, winners))
    return matches


def without_general_asks(matches: list[RuleMatch]) -> list[RuleMatch]:
    """Leave out rules such as `"edit": "ask"`. One that names a path or a command still asks."""
    return [
        match
        for match in matches
        if match.verdict != "ask" or match.rule.pattern not in (None, "*")
    ]


def decide(
    target: Target,
    *,
    matches: list[RuleMatch],
    grants: Sequence[Grant],
    policy: str,
    policy_allows: bool,
    built_in_ruling: Callable[[], Ruling],
    is_protected: bool = False,
) -> Ruling:
    """Decide one effect of a tool that is not locked. The first step that applies decides.

    `grants` holds only the remembered grants that match the target. `policy_allows` says whether
    the session's policy allows this kind of effect without asking.
    """
    # 1. A `deny` in either file is final.
    for match in matches:
        if match.verdict == "deny":
            return match.ruling()

    # 2. The bypass policy allows everything else.
    if policy == "bypass":
        return Ruling("allow", "The policy is bypass.")

    # 3. No rule or grant allows a change to a protected path.
    if is_protected:
        return Ruling("ask", "This path controls what runs, so changing it always needs approval.")

    # 4. A remembered grant allows. Grants that include the network are tried first.
    for grant in sorted(grants, key=lambda grant: not grant.network):
        if grant.exact or not _has_narrower_ask_rule(matches, grant, target):
            return Ruling("allow", f"You allowed `{grant.describe()}`.", by_grant=grant)

    # 5. A rule for the tool or its category decides. The project's comes before the user's.
    for match in matches:
        if not match.is_default:
            return match.ruling()

    # 6. The session's policy allows.
    if policy_allows:
        return Ruling("allow", f"The policy is {policy}.")

    # 7. A file's catch-all rule decides.
    if matches:
        return matches[0].ruling()

    # 8. Creor's own default, which is the smart policy, decides.
    return built_in_ruling()


def _has_narrower_ask_rule(matches: list[RuleMatch], grant: Grant, target: Target) -> bool:
    """Return whether an `ask` rule makes an exception to a grant.

    For example, a rule for `git commit --amend *` still asks after a grant for `git commit *`.
    """
    for match in matches:
        if match.verdict != "ask":
            continue
        for rule in match.rules:
            if rule.pattern and is_narrower(rule.pattern, grant.pattern, target):
                return True
    return False
