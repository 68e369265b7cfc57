"""The gate's answer: a verdict, the reason for it, and what would change it."""

from collections.abc import Iterable
from dataclasses import dataclass

from creor.config.consent import Grant
from creor.config.rules import VERDICTS, Verdict

_MAX_SHOWN = 5  # A combined ruling names at most this many reasons, and as many remedies.


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    remedy: str = ""  # This flag or rule would allow the call when there is nobody to ask.
    grants: tuple[Grant, ...] = ()  # "Always allow" would remember these.
    by_grant: Grant | None = None  # This remembered grant allowed the call.
    explanation: str = ""  # If the reason quotes a rule's JSON, this says the same in words.


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    """Combine rulings into one that has the strictest verdict and the reasons for that verdict.

    It offers remedies or grants only if every ruling with that verdict does. Otherwise they would
    not be enough to let the call through.
    """
    all_rulings = list(rulings)
    verdict = max((ruling.verdict for ruling in all_rulings), key=VERDICTS.index)
    deciding = [ruling for ruling in all_rulings if ruling.verdict == verdict]
    if len(deciding) == 1:
        return deciding[0]

    reasons = list(dict.fromkeys(ruling.reason for ruling in deciding))
    remedies: list[str] = []
    if all(ruling.remedy for ruling in deciding):
        remedies = list(dict.fromkeys(ruling.remedy for ruling in deciding))
    grants: tuple[Grant, ...] = ()
    if all(ruling.grants for ruling in deciding):
        grants = tuple(dict.fromkeys(grant for ruling in deciding for grant in ruling.grants))
    return Ruling(
        verdict,
        reason=" ".join(reasons[:_MAX_SHOWN]),
        remedy=" and ".join(remedies[:_MAX_SHOWN]),
        grants=grants,
        explanation=deciding[0].explanation,
    )
