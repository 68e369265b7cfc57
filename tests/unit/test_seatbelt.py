"""Checks the text of the Seatbelt profile. These tests do not run it, so they need no Mac."""

from pathlib import Path

from creor.sandbox.confinement import Confinement
from creor.sandbox.seatbelt import Seatbelt
from creor.sandbox.spawning import Launch

PATH_WITH_QUOTES = '/w/a") (allow default) ("/key'


def confined(**options):
    paths = {Path(PATH_WITH_QUOTES): "hidden", Path("/w"): "writable"}
    launch = Launch(["sh"], Path("/w"), {"SSH_AUTH_SOCK": "/s"}, 1)
    return Seatbelt(Path("/t")).confine(launch, Confinement(paths, **options))


def test_a_path_is_a_parameter_and_the_deeper_rule_comes_later():
    launch = confined()
    profile = launch.argv[2]
    assert PATH_WITH_QUOTES not in profile
    assert {"-DP1=/w", f"-DP2={PATH_WITH_QUOTES}"} <= set(launch.argv)
    outer_rule = profile.index('(allow file-read* file-write* (subpath (param "P1")))')
    deeper_rule = profile.index('(deny file-read-data file-write* (subpath (param "P2")))')
    assert outer_rule < deeper_rule
    assert launch.environment == {"TMPDIR": "/t"}


def test_only_an_opened_network_reaches_past_loopback():
    assert "(remote ip)" not in confined().argv[2]
    assert "(remote ip)" in confined(network=True).argv[2]
