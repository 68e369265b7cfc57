"""Checks what Seatbelt is given. These tests do not run the profile, so they need no Mac."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest

from creor.config.home import Home
from creor.config.places import SpecialPaths
from creor.sandbox.confinement import Confinement
from creor.sandbox.network.session_network import SessionNetwork, with_proxy
from creor.sandbox.scratch import Scratch
from creor.sandbox.seatbelt import Seatbelt
from creor.sandbox.spawning import Launch
from support.web import site

PATH_WITH_QUOTES = '/w/a") (allow default) ("/key'


@pytest.fixture
def confined(tmp_path):
    def confine(environment=None, **options):
        paths = {
            Path(PATH_WITH_QUOTES): "hidden",
            Path("/w"): "writable",
            tmp_path.parent: "hidden",
        }
        launch = Launch(["sh"], Path("/w"), environment or {"PATH": "/usr/bin:/bin"}, 1)
        return Seatbelt(tmp_path).confine(launch, Confinement(paths, **options))

    return confine


def rule_for(launch, path):
    """Return the position and the text of the rule that gives a path its access."""
    [name] = [word[2:].split("=")[0] for word in launch.argv if re.match(r"-DP\d+=", word)
              and word.split("=", 1)[1] == str(path)]  # fmt: skip
    return next(each for each in enumerate(launch.argv[2].splitlines()) if f'"{name}"' in each[1])


def test_a_path_is_a_parameter_and_the_deeper_rule_comes_later(confined):
    launch = confined()
    assert PATH_WITH_QUOTES not in launch.argv[2]
    assert rule_for(launch, "/w") < rule_for(launch, PATH_WITH_QUOTES)


def test_a_folder_in_a_hidden_one_is_opened_for_the_very_operations_denied(confined, tmp_path):
    hidden_at, hidden = rule_for(confined(), tmp_path.parent)
    opened_at, opened = rule_for(confined(), tmp_path)
    assert hidden_at < opened_at
    assert hidden.startswith("(deny file-read-data file-write* ")
    assert opened.startswith("(allow file-read-data file-write* ")


def test_credentials_are_left_out(confined):
    assert "SSH_AUTH_SOCK" not in confined({"SSH_AUTH_SOCK": "/s"}).environment


def test_only_an_opened_network_reaches_past_loopback(confined):
    assert "(remote ip)" not in confined().argv[2]
    assert "(remote ip)" in confined(network=True).argv[2]


@pytest.mark.parametrize(
    ("arguments", "name", "is_folder"),
    [
        ("", r"tmp\.\w{10}", False),
        ("-d", r"tmp\.\w{10}", True),
        ("-t build", r"build\.\w{10}", False),
        ("-dt 'my build'", r"my build\.\w{10}", True),
        ("-ttest -d", r"test\.\w{10}", True),
        ("--directory --tmpdir a.XXXXXX", r"a\.\w{6}", True),
        ('-p "$TMPDIR" a.XXXXXX', r"a\.\w{6}", False),
        ('-q "$TMPDIR/a.XXXXXX"', r"a\.\w{6}", False),
    ],
)
def test_mktemp_gives_a_path_in_the_sessions_folder(confined, tmp_path, arguments, name, is_folder):
    script = f"command -v mktemp; mktemp {arguments}"
    output = subprocess.check_output(["/bin/sh", "-c", script], env=confined().environment)
    program, made = map(Path, output.decode().splitlines())
    assert program.is_relative_to(tmp_path)
    assert made.parent == tmp_path and re.fullmatch(name, made.name)
    assert made.exists() and made.is_dir() == is_folder


def test_the_temporary_folder_is_short_open_to_file_tools_and_removed(project, monkeypatch):
    home = Home(project.state, project.state)
    places = SpecialPaths(project.root, home)
    monkeypatch.setattr(sys, "platform", "darwin")
    scratch = Scratch(home, project.root)
    assert len(str(scratch.temporary)) < 40
    assert places.is_in_private_tmp(f"{scratch.temporary}/file")
    assert not places.is_in_private_tmp(f"{scratch.temporary}-other/file")
    scratch.remove()
    assert not scratch.temporary.exists()


class OnePort:
    """A policy for the proxy that allows one port."""

    def __init__(self, port):
        self._port = port

    async def refusal(self, endpoint):
        return None if endpoint.port == self._port else "That port is not allowed."


def test_the_proxy_decides_on_a_shared_loopback_too(confined):
    async def fetch_through_proxy(url, policy):
        network = SessionNetwork(find_namespaces=lambda: None)
        async with network.for_command(policy) as port:
            environment = confined(with_proxy({"PATH": "/usr/bin:/bin"}, port)).environment
            command = ["curl", "-s", "--noproxy", "", url]
            page = await asyncio.to_thread(subprocess.check_output, command, env=environment)
        await network.close()
        return page.decode()

    with site("127.0.0.1") as allowed, site("127.0.0.1") as other:
        policy = OnePort(allowed.port)
        assert "served GET" in asyncio.run(fetch_through_proxy(f"http://{allowed.address}", policy))
        assert "not allowed" in asyncio.run(fetch_through_proxy(f"http://{other.address}", policy))
        assert not other.requests
