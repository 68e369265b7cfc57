"""Loads the configuration and the rules of the folder that a command runs in."""

from dataclasses import replace
from pathlib import Path

from creor.config.consent import ConsentStore
from creor.config.home import find_home
from creor.config.layers import Config, load_config
from creor.config.places import SpecialPaths
from creor.gate.verdicts import Gate
from creor.protocol.settings import Settings
from creor.sandbox.support import find_support


def current_root() -> Path:
    return Path.cwd().resolve()


def current_consent() -> ConsentStore:
    return ConsentStore(find_home(), current_root())


def current_config(*, trust: bool = False) -> Config:
    """With `trust`, the folder's creor.json counts as trusted even if the user never said so."""
    config = load_config(find_home(), current_root())
    is_recorded_as_trusted = current_consent().load().trusts(config)
    return replace(config, trusted=trust or is_recorded_as_trusted)


def current_gate(settings: Settings, *, trust: bool, probe_sandbox: bool = False) -> Gate:
    """Probing the sandbox takes time, and only the ruling on a shell command depends on it."""
    places = SpecialPaths(current_root(), find_home())
    config = current_config(trust=trust)
    sandbox_works = probe_sandbox and find_support(places.root, places.home).works
    return Gate(
        places=places,
        config=config,
        settings=settings,
        grants=tuple(current_consent().load().grants),
        sandbox_works=sandbox_works,
    )
