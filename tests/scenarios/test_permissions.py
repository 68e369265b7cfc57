import json
import re

import pytest

from support.model import edits, reads, runs, uses, writes
from support.project import CHECKOUT, TOKEN

TOUCH = runs("touch ran")


def test_an_unattended_run_changes_nothing_by_default_and_names_the_flag(project):
    run = project.add({"f": "a"}).turn(reads("f"), edits("f", "a", "b"), TOUCH, flags=[])
    assert (run.statuses, project.files()) == (["ok", "denied", "denied"], {"f": b"a"})
    assert "--auto low" in run.of_type("tool_end")[1]["output"]


@pytest.mark.parametrize(
    ("level", "allowed"),
    [("read-only", 0), ("low", 1), ("high", 3)],
)
def test_auto_levels(project, level, allowed):
    run = project.turn(
        writes("f", "x"),
        TOUCH,
        writes("../outside", "x"),
        writes("creor.json", "{}"),
        flags=["--auto", level],
    )
    assert run.statuses == ["ok"] * allowed + ["denied"] * (4 - allowed)


@pytest.mark.parametrize(
    ("table", "flags", "status"),
    [
        ({"bash": "deny"}, ["--auto", "high"], "denied"),
        ({"*": "deny"}, ["--auto", "high", "--trust"], "denied"),
        ({"shell": "ask"}, ["--auto", "high"], "denied"),
        ({"default": "ask"}, ["--auto", "high"], "ok"),
        ({"bash": "allow"}, [], "denied"),
        ({"bash": "allow"}, ["--trust"], "ok"),
        ({"shell": "deny", "Execute": "Allow"}, ["--trust"], "ok"),
    ],
)
def test_rules(project, table, flags, status):
    assert project.configure(permissions=table).turn(TOUCH, flags=flags).statuses == [status]
    assert (project / "ran").exists() == (status == "ok")


def test_a_project_cannot_lift_the_users_deny(project):
    project.configure(permissions={"bash": "allow"}).configure_user(permissions={"bash": "deny"})
    assert project.turn(TOUCH).statuses == ["denied"]


def test_trust_lasts_until_the_file_permits_something_else(project):
    project.configure(permissions={"bash": "allow"})
    assert "creor trust" in project.turn(flags=[]).of_type("notice")[0]["text"]
    project.creor("trust")
    project.configure(permissions={"bash": "allow", "web": "deny"})
    assert project.turn(TOUCH, flags=[]).statuses == ["ok"]
    project.configure(permissions={"bash": "allow", "edit": "allow"})
    assert project.turn(TOUCH, flags=[]).statuses == ["denied"]


def test_a_link_out_of_the_workspace_is_outside(project):
    (project.folder / "out").write_text("a")
    (project / "f").symlink_to("../out")
    assert project.turn(edits("f", "a", "b"), flags=["--full-auto"]).statuses == ["denied"]


def test_a_file_as_people_save_it(project):
    project.add(
        {"creor.json": b'\xef\xbb\xbf{\r\n // no shell\r\n "permission": {"Bash": "Deny",},\r\n}'}
    )
    assert project.turn(TOUCH).statuses == ["denied"]


def test_a_broken_file_stops_the_run(project):
    project.add({"creor.json": '{"permissions": {\n"bash": "dney"}}'})
    assert (
        'creor.json:2: Unknown permission "dney". Did you mean "deny"?'
        in project.turn(TOUCH, code=2).stderr
    )
    assert project.model.requests == []


def test_a_read_rule_covers_every_way_of_reading(project):
    project.add({"private.txt": "CANARY-7\n", "public.txt": "CANARY-open\n"})
    project.configure(permissions={"read": {"private.txt": "deny"}})
    run = project.turn(
        reads("private.txt"),
        uses("grep", pattern="CANARY"),
        edits("private.txt", "CANARY-8", "x"),
        runs("cat p*.txt"),
    )
    assert run.statuses == ["denied", "ok", "denied", "ok"]
    assert "CANARY-open" in project.model.told and "CANARY-7" not in str(project.model.requests)


def test_explain_names_the_rule_and_runs_nothing(project):
    project.configure(permissions={"bash": {"touch *": "allow", "rm *": "deny"}})
    assert project.creor("explain", "Bash", "env rm f").stdout.startswith(
        f'deny "bash": {{"rm *": "deny"}} in {project / "creor.json"}'
    )
    assert project.creor("explain", "bash", "touch f").stdout.startswith("ask")
    assert project.creor("explain", "--trust", "bash", "touch f").stdout.startswith("allow")
    assert list(project.files()) == ["creor.json"]
    assert project.creor("explain", "bsh", "ls").code == 2


@pytest.mark.parametrize("host", ["127.0.0.1:9", "localhost:9", "[::1]:9"])
def test_explain_knows_that_a_private_address_asks(project, host):
    def verdict(url):
        return project.creor("explain", "--auto", "high", "webfetch", url).stdout.split()[0]

    assert (verdict(f"http://{host}/"), verdict("https://example.com")) == ("ask", "allow")


def test_trust_outlasts_the_removal_of_all_that_needed_it_but_not_a_revocation(project):
    def is_trusted():
        return "This folder is trusted" in project.creor("exec", "/trust").stdout

    project.configure(permissions={"bash": {"make *": "allow"}})
    project.creor("trust")
    project.configure()
    assert is_trusted()
    project.configure(permissions={"bash": {"rm *": "allow"}})
    assert not is_trusted()
    project.configure()
    project.creor("trust", "--revoke")
    assert not is_trusted()


def test_config_shows_every_key_of_the_settings(project):
    keys = json.loads((CHECKOUT / "creor.schema.json").read_text())["properties"].keys()
    assert keys - json.loads(project.creor("config").stdout).keys() <= {"$schema"}
    chosen = {"effort": "low", "draft": True, "models": {"a/b": {"context_tokens": 9_000}}}
    project.configure_user(**chosen)
    assert json.loads(project.creor("config", "--diff").stdout) == chosen


def test_a_projects_timeout_leaves_the_users_others_in_force(project):
    project.configure_user(timeouts={"model_seconds": 1_000, "command_seconds": 7})
    project.configure(timeouts={"command_seconds": 120})
    shown = json.loads(project.creor("config").stdout)["timeouts"]
    assert (shown["model_seconds"], shown["command_seconds"]) == (1_000, 120)


def test_config_diff_shows_what_is_in_force(project):
    project.configure(permissions={"web": "deny"}, sandbox={"network": "allow"})
    rules = {"permissions": {str(project / "creor.json"): ["web: deny"]}}
    assert json.loads(project.creor("config", "--diff").stdout) == rules | {
        "ignored_until_trusted": ["let commands use the network"]
    }
    project.creor("trust")
    assert json.loads(project.creor("config", "--diff").stdout) == rules | {
        "sandbox": {"network": "allow"}
    }


def test_doctor_passes_a_working_machine(project):
    run = project.creor("doctor")
    assert run.code == 0 and "openai/scripted" in run.stdout


def test_the_scanner_reports_file_line_and_kind_and_never_the_value(project):
    project.add({"clean.py": "x = 1\n", "settings.py": f'x = 1\nTOKEN = "{TOKEN}"\n'})
    project.git("init", "-q")
    project.git("add", "clean.py")
    assert project.turn(uses("git-secret-scanner")).last["summary"] == "nothing found"
    project.git("add", ".")
    run = project.turn(uses("git-secret-scanner"), runs("git commit -m x"), flags=["--yolo"])
    assert run.statuses == ["ok", "denied"] and TOKEN not in run.stdout
    for end in run.of_type("tool_end"):
        assert re.search("settings.py:2: .*GitHub Token", end["output"])
