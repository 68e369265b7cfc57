"""The order in which rules, grants and the session's policy decide one effect."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from creor.config.consent import Grant
from creor.config.layers import Config
from creor.config.rules import DEFAULT, VERDICTS, Rule, Verdict
from creor.gate.tables import Winners, is_narrower
from creor.gate.targets import Target


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    remedy: str = ""  # what would allow it with nobody to ask
    grants: tuple[Grant, ...] = ()  # what "always" would remember
    by_grant: Grant | None = None


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    """With every reason for that verdict, and the grants for all that ask."""
    given = list(rulings)
    verdict = max((ruling.verdict for ruling in given), key=VERDICTS.index)
    worst = [ruling for ruling in given if ruling.verdict == verdict]
    if len(worst) == 1:
        return worst[0]
    grants = [grant for ruling in worst for grant in ruling.grants]
    remedies = dict.fromkeys(ruling.remedy for ruling in worst)
    return Ruling(
        verdict,
        " ".join(list(dict.fromkeys(ruling.reason for ruling in worst))[:5]),
        " and ".join(list(remedies)[:5]) if all(remedies) else "",
        tuple(dict.fromkeys(grants)) if all(ruling.grants for ruling in worst) else (),
    )


@dataclass(frozen=True)
class Opinion:
    """One file's winning rules."""

    file: Path
    rules: Winners

    @property
    def verdict(self) -> Verdict:
        return self.rules[0].verdict

    @property
    def is_default(self) -> bool:
        return self.rules[0].subject == DEFAULT

    def ruling(self) -> Ruling:
        rule = self.rules[0]
        remedy = f"{replace(rule, verdict='allow')} in that file"
        return Ruling(rule.verdict, f"{rule} in {self.file}.", remedy)


def opinions(config: Config, find: Callable[[Sequence[Rule]], Winners]) -> list[Opinion]:
    """The project's first. Its `allow` is no opinion until it is trusted."""
    return [
        Opinion(layer.path, rules)
        for layer in (config.project, config.user)
        if layer.settings.permissions and (rules := find(layer.settings.permissions))
        if config.trusted or layer is config.user or rules[0].verdict != "allow"
    ]


@dataclass(frozen=True)
class Case:
    """All that bears on one effect, once no lock withholds it."""

    target: Target
    opinions: list[Opinion]
    grants: Sequence[Grant]  # those that match
    by_policy: bool
    smart: Callable[[], Ruling]
    protected: Ruling | None = None

    def decide(self, policy: str) -> Ruling:
        for opinion in self.opinions:
            if opinion.verdict == "deny":
                return opinion.ruling()
        if policy == "bypass":
            return Ruling("allow", "The policy is bypass.")
        if self.protected:
            return self.protected
        for grant in sorted(self.grants, key=lambda grant: not grant.network):
            if grant.exact or not self._asks_more_narrowly(grant.pattern):
                return Ruling("allow", f"You allowed `{grant.describe()}`.", by_grant=grant)
        for opinion in self.opinions:
            if not opinion.is_default:
                return opinion.ruling()
        if self.by_policy:
            return Ruling("allow", f"The policy is {policy}.")
        return self.opinions[0].ruling() if self.opinions else self.smart()

    def _asks_more_narrowly(self, granted: str) -> bool:
        asking = (r for each in self.opinions if each.verdict == "ask" for r in each.rules)
        return any(r.pattern and is_narrower(r.pattern, granted, self.target) for r in asking)
