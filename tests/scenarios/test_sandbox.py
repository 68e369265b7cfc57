"""Real bubblewrap, against files and servers that each test makes."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from support.model import runs
from support.programs import free_port
from support.sandbox import MEDIUM, outputs, python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
COMMIT = "git -c user.name=t -c user.email=t@example.com commit -q"


@pytest.fixture
def project(project_of_each_user):
    return project_of_each_user


def test_it_writes_in_the_workspace_tmp_and_configured_roots_alone(project):
    (project.folder / "extra").mkdir()
    project.configure(sandbox={"filesystem": {"writable_roots": ["../extra"]}})
    name = f"/tmp/{project.folder.name}"
    _, kept, kernel = outputs(
        project,
        f"touch in ../out ../extra/in ~/out; echo kept > {name}",
        f"cat {name}",
        "test -w /proc/sys/kernel/core_pattern || echo closed",
    )
    assert (project / "in").exists() and (project / "../extra/in").exists()
    assert not any(map(os.path.exists, [project / "../out", project.home / "out", name]))
    assert (kept, kernel) == ("kept", "closed")


def test_read_only_changes_nothing(project):
    project.add({"f": "a"})
    [told] = outputs(project, "cat f; rm f; touch g", flags=[*MEDIUM, "--sandbox", "read-only"])
    assert project.files() == {"f": b"a"} and "Read-only file system" in told


def test_full_access_has_no_sandbox(project):
    outputs(project, "touch ../out", flags=["--auto", "high", "--sandbox", "danger-full-access"])
    assert (project / "../out").exists()


def test_the_table_binds_commands(project):
    project.add({"a/key.pem": "CANARY", "vault/f": "CANARY", "gen/f": "made", "open": "visible"})
    project.configure(
        permissions={"read": {"*.pem": "deny"}, "edit": {"gen/**": "deny"}},
        sandbox={"filesystem": {"denied_paths": ["vault"]}},
    )
    before = project.files()
    told = outputs(
        project,
        "grep -r -e CANARY -e visible -e made .",
        "mv a b; mv vault v; ln a/key.pem hard; cat */key.pem */f hard",
        "sed -i s/made/x/ gen/f; touch gen/new; rm -rf gen vault a",
    )
    assert "visible" in told[0] and "made" in told[0] and "CANARY" not in "".join(told)
    assert project.files() == before


def test_a_protected_path_is_neither_changed_nor_made(project):
    project.configure().git("init", "-q")
    config = (project / ".git/config").read_bytes()
    told = outputs(
        project,
        python("open('creor.json','w')") + "; git config core.pager x; mv .git g; rm creor.json",
        "cp /bin/true .git/hooks/pre-commit; mkdir .vscode; touch .vscode/tasks.json made",
    )
    assert project.files() == {"creor.json": b"{}", "made": b""}
    assert (project / ".git/config").read_bytes() == config
    assert not (project / ".git/hooks/pre-commit").exists()
    assert "may not make .vscode unasked" in told[1]
    assert list(project.state.glob("held/*/.vscode/tasks.json"))


def test_credentials_and_creors_own_state_are_out_of_reach(project):
    project.add({"../home/.ssh/id": "CANARY", "../home/.aws/credentials": "CANARY"})
    project.add({"../creor-home/note": "CANARY", "../home/notes": "visible"})
    project.env["AWS_SECRET_ACCESS_KEY"] = "CANARY"
    [told] = outputs(project, "env; cat ~/.ssh/id ~/.aws/cred* ../creor-home/note ~/notes")
    assert "visible" in told and "CANARY" not in told


@pytest.mark.parametrize("flags", [MEDIUM, ["--auto", "high"]])
def test_the_hosts_unix_sockets_are_out_of_reach(project, flags):
    path = project.folder / "agent.sock"
    connect = python(f"import socket; socket.socket(1).connect('{path}'); print('in')")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        assert outputs(project, connect, flags=["--yolo"]) == ["in"]
        assert "Error" in outputs(project, connect, flags=flags)[0]


def test_the_network_is_closed_unless_opened(project):
    fetch = python(f"import urllib.request as r; print(r.urlopen('{project.model.url}').status)")
    assert "can allow it with --allow-host localhost:" in outputs(project, fetch)[0]
    assert outputs(project, fetch, flags=["--auto", "high"]) == ["200"]
    project.configure(sandbox={"network": "allow"})
    assert outputs(project, fetch) == ["200"]
    project.configure(sandbox={"network": "deny"})
    assert "which creor.json denies" in outputs(project, fetch, flags=["--auto", "high"])[0]


def test_the_next_command_reaches_and_stops_a_background_server(project):
    port = free_port()
    fetch = python(
        f"import urllib.request as r; print(r.urlopen('http://127.0.0.1:{port}').status)"
    )
    told = outputs(
        project,
        f"python3 -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 & echo $! > pid",
        f"until {fetch} 2>/dev/null; do sleep 0.05; done",
        "kill $(cat pid) && echo stopped",
    )
    assert told[1:] == ["200", "stopped"]


def test_everyday_work_runs_untouched(project):
    project.env["PATH"] += f":{Path(shutil.which('npm')).parent}"
    package = {"scripts": {"test": "node -e \"console.log('node ran')\""}}
    project.add({"package.json": json.dumps(package), "test_a.py": "def test_a(tmp_path): pass"})
    told = outputs(
        project,
        f"git init -q -b main && git add . && {COMMIT} -m one",
        f"git switch -qc side && touch f && git add f && {COMMIT} -m two && git switch -q main",
        f"{sys.executable} -m pytest -q",
        "npm test --no-update-notifier && mkdir -p ~/.cache/pip && touch ~/.cache/pip/wheel",
        "ls ~/.cache/pip",
    )
    assert project.git("log", "--format=%s", "side") == b"two\none\n"
    assert told[:2] == ["[No output.]"] * 2 and "1 passed" in told[2]
    assert "node ran" in told[3] and told[4] == "wheel"


def test_a_reading_command_runs_unasked_and_sees_no_env_file(project):
    project.add({".env": "KEY=CANARY", "app.py": "KEY = 1"})
    [told] = outputs(project, "grep -r KEY . | sort", flags=[])
    assert "app.py" in told and "CANARY" not in told


def test_a_signal_is_reported_as_a_shell_would(project):
    assert project.turn(runs("kill -TERM $$"), flags=MEDIUM).last["exit_code"] == 143


def test_a_repositorys_rules_bind_work_in_its_subfolder(project):
    project.add({"src/a": "", "src/gen/b": "", "keys/k.pem": "private"}).git("init")
    rules = {"bash": {"rm *": "deny"}, "edit": {"src/gen/": "deny"}, "read": {"*.pem": "deny"}}
    project.configure(permissions=rules).root /= "src"
    run = project.turn(runs("rm a"), runs("echo x > gen/b"), runs("cat ../keys/*; touch c"))
    assert run.statuses == ["denied", "denied", "ok"]
    assert "private" not in run.stdout
    assert project.files().keys() == {"a", "gen/b", "c"}
