import json

import pytest

from support.model import reads, says


def sent(project, index=-1):
    return json.dumps(project.model.requests[index]["messages"])


def test_rules_reach_the_model_once_and_nested_ones_when_the_work_does(project):
    project.add(
        {
            "agents.md": "\ufeffroot-a\r\nroot-b\r\n",
            "CREOR.md": "creor-rule".encode("utf-16"),
            ".creor/rules/style/py.md": "style-rule",
            "CLAUDE.md": "claude-rule",
            "api/AGENTS.md": "api-rule",
            "api/v1/a.txt": "",
            "web/AGENTS.md": "web-rule",
            "node_modules/x/AGENTS.md": "strangers-rule",
            "node_modules/x/a.txt": "",
        }
    )
    project.state.mkdir()
    (project.state / "AGENTS.md").write_text("users-rule")
    project.turn(reads("api/v1/a.txt"), reads("node_modules/x/a.txt"), says("Done."))
    system = project.model.requests[0]["messages"][0]["content"]
    assert all(r in system for r in (":\nroot-a\nroot-b", "creor-rule", "style-rule", "users-rule"))
    assert "api-rule" not in sent(project, 0) and "for work in api/" in sent(project, 1)

    project.add({"CREOR.md": "newer-rule"})
    (project / "api/AGENTS.md").unlink()
    project.turn(flags=["--continue"])
    assert project.model.requests[-1]["messages"][0]["content"] == system
    assert "newer-rule" in project.model.told and "api/AGENTS.md no longer" in project.model.told
    counts = [
        sent(project).count(f"{n}-rule") for n in ("api", "style", "web", "claude", "strangers")
    ]
    assert counts == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("first", ["CLAUDE.md", ".github/copilot-instructions.md"])
def test_other_agents_files_stand_in_also_from_a_subfolder(project, first):
    project.add(
        {".github/copilot-instructions.md": "second-rule", first: "first-rule", "sub/a": ""}
    )
    project.git("init")
    project.root /= "sub"
    project.turn(flags=[])
    assert "first-rule" in sent(project) and "second-rule" not in sent(project)


def test_rules_are_no_way_around_the_reading_rules(project):
    (project.home / "secret").write_text("CANARY-1")
    (project / "AGENTS.md").symlink_to(project.home / "secret")
    project.add({"CREOR.md": "CANARY-2", ".creor/rules/long.md": "CANARY-3" * 6000})
    project.configure(permissions={"read": {"CREOR.md": "deny"}})
    run = project.turn(flags=[])
    assert "CANARY" not in sent(project) and len(run.of_type("notice")) == 3


def test_imports_are_followed_once_from_the_folder_of_their_file(project):
    project.add(
        {
            "CLAUDE.md": "See @docs/a.md, @gone.md and @types/node.\n`@b.md`\n~~~\n@b.md\n~~~\n",
            "docs/a.md": "\ufeffa-rule\r\n- @my\\ notes.txt\r\n@../CLAUDE.md @a.md\r\n",
            "docs/my notes.txt": "notes-rule",
            "b.md": "code-rule",
        }
    )
    [notice] = project.turn(flags=[]).of_type("notice")
    assert [sent(project).count(f"{name}-rule") for name in ("a", "notes", "code")] == [1, 1, 0]
    assert "gone.md, which CLAUDE.md imports" in notice["text"]

    project.add({"docs/my notes.txt": "newer-rule"})
    project.turn(flags=["--continue"])
    assert "newer-rule" in project.model.told


def test_imports_are_no_way_around_the_reading_rules(project):
    (project.home / "diary.md").write_text("CANARY")
    project.add({".env": "CANARY", "asks.md": "CANARY", "open.md": "open-rule"})
    project.add({"sub/AGENTS.md": "@../.env @../asks.md @../open.md @~/diary.md @denied.md"})
    project.add({"sub/denied.md": "CANARY"})
    project.configure(permissions={"read": {"denied.md": "deny", "asks.md": "ask"}})
    project.git("init")
    project.root /= "sub"
    run = project.turn(flags=[])
    assert "CANARY" not in sent(project) and "open-rule" in sent(project)
    assert len(run.of_type("notice")) == 4


def test_the_users_own_file_imports_from_their_home_but_no_credentials(project):
    project.state.mkdir()
    (project.state / "AGENTS.md").write_text("@style.md @~/team.md @~/.netrc")
    (project.state / "style.md").write_text("style-rule")
    (project.home / "team.md").write_text("team-rule")
    (project.home / ".netrc").write_text("CANARY")
    project.turn(flags=[])
    assert "style-rule" in sent(project) and "team-rule" in sent(project)
    assert "CANARY" not in sent(project)


def test_a_long_chain_of_imports_ends_with_a_notice(project):
    project.add({f"{number}.md": f"rule-{number} @{number + 1}.md" for number in range(1, 8)})
    project.add({"AGENTS.md": "@1.md"})
    [notice] = project.turn(flags=[]).of_type("notice")
    assert "rule-5" in sent(project) and "rule-6" not in sent(project)
    assert "5 levels" in notice["text"]
