import pytest

from support.model import edits, reads, runs, writes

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
        "creor.json:2: `dney` is no verdict: did you mean `deny`?"
        in project.turn(TOUCH, code=2).stderr
    )
    assert project.model.requests == []
