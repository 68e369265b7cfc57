"""Skills, command files and agent files, in the places and forms in which people keep them."""

import json

import pytest

from support.model import offered, reads, runs, says, uses, writes


def document(front_matter, body="Do step-77."):
    return f"---\n{front_matter}\n---\n{body}\n"


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def sent(project, index=-1):
    return json.dumps(project.model.requests[index]["messages"])


def test_skills_come_from_home_and_from_the_repository_and_the_nearest_wins(project):
    save(project.home / ".claude/skills/own/SKILL.md", document("description: from home"))
    save(project.folder / ".claude/skills/stray/SKILL.md", document("description: outside"))
    project.add(
        {
            ".claude/skills/top/SKILL.md": "# From the top\nGo.",
            ".claude/skills/top/notes.txt": "the-notes",
            ".creor/skills/both/SKILL.md": document("description: far"),
            "web/.claude/skills/both/SKILL.md": document("description: near"),
        }
    )
    project.git("init")
    project.root /= "web"
    run = project.turn(uses("skill"), uses("skill", name="top", file="notes.txt"), flags=[])
    listed, notes = (event["output"] for event in run.of_type("tool_end"))
    assert sorted(listed.splitlines()) == ["both: near", "own: from home", "top: From the top"]
    assert notes == "the-notes"


def test_the_model_gets_the_whole_descriptions_of_many_skills(project):
    for number in range(30):
        description = f"description: {'Builds a report. ' * 20}\nwhen_to_use: For topic-{number}."
        project.add({f".agents/skills/job-{number}/SKILL.md": document(description)})
    project.turn()
    assert all(f"For topic-{number}." in sent(project) for number in range(30))


def test_a_skill_that_is_only_for_the_user_is_kept_from_the_model(project):
    front_matter = "description: Deploys\ndisable-model-invocation: true"
    project.add({".claude/skills/deploy/SKILL.md": document(front_matter)})
    assert project.turn(uses("skill", name="deploy")).statuses == ["error"]
    assert "Deploys" not in sent(project) and "step-77" not in sent(project)
    project.turn(prompt="/deploy")
    assert "step-77" in sent(project)


@pytest.mark.parametrize("folder", ["creor-home/skills", "home/.claude/skills"])
def test_the_users_skill_runs_its_script_but_cannot_be_changed(project, folder):
    script = project.folder / folder / "ship/go.sh"
    save(script, "echo sailed")
    save(script.with_name("SKILL.md"), document("description: Ships", "${CLAUDE_SKILL_DIR}/go.sh"))
    project.configure_user(searxng_url="https://canary.example")
    run = project.turn(
        uses("skill", name="ship"),
        runs(f"sh {script}"),
        runs(f"cd {script.parent}; sh -c 'echo > go.sh; cat {project.state}/creor.json'"),
    )
    loaded, ran, tampered = (event["output"] for event in run.of_type("tool_end"))
    assert str(script) in loaded and ran == "sailed"
    assert "canary" not in tampered and script.read_text() == "echo sailed"
    assert project.turn(reads(str(script)), flags=[]).statuses == ["ok"]


def test_the_folders_of_other_agents_are_protected(project):
    names = [".claude/skills/a/SKILL.md", ".claude/agents/a.md", "web/.claude/commands/a.md"]
    names += [".agents/skills/a/SKILL.md", ".creor/commands/a.md"]
    run = project.turn(
        *(writes(name, "x") for name in names),
        runs("mkdir -p .claude/commands; touch .claude/commands/b.md .claude/notes.md"),
        runs("mkdir other; ln -s other .agents"),
    )
    assert run.statuses[:5] == ["denied"] * 5
    assert list(project.files()) == [".claude/notes.md"] and not (project / ".agents").exists()


def test_a_command_file_is_named_by_its_path_and_takes_arguments(project):
    body = "Fix $1 for $2. All: $ARGUMENTS. Status: !`touch ran`"
    save(project.home / ".claude/commands/git/Fix.md", document("argument-hint: [a] [b]", body))
    project.turn(prompt="/git:fix 12 'Ada L'")
    assert "Fix 12 for Ada L. All: 12 'Ada L'." in sent(project)
    assert "have not run" in sent(project) and not (project / "ran").exists()


def test_a_command_file_that_a_built_in_command_hides_is_reported(project):
    project.add({".claude/commands/undo.md": "Revert it."})
    assert "/undo is built in" in project.turn().of_type("notice")[0]["text"]


def test_a_message_that_starts_with_a_files_path_is_no_command(project):
    project.add({".claude/commands/speckit.plan.md": "Plan step-77."})
    project.turn(prompt="/index.html")
    assert "Did you mean /speckit.plan?" in project.turn(prompt="/speckit.pln", code=2).stderr


def test_an_agent_from_another_program_gets_only_the_tools_that_creor_can_give(project):
    front_matter = (
        "name: reviewer\ndescription: Reviews. Example: user: 'check it'\nmodel: sonnet\n"
        "tools: Read, Grep, Bash(git diff:*), KillShell\npermissionMode: acceptEdits"
    )
    project.add({".claude/agents/quality/review.md": document(front_matter)})
    run = project.turn(uses("task", agent="reviewer", prompt="Look"), says("Fine."))
    assert set(offered(project.model.requests[1])) == {"read", "grep", "tool_search"}
    assert "reviewer (Bash(git diff:*), KillShell)" in run.of_type("notice")[0]["text"]


@pytest.mark.parametrize(
    "front_matter",
    ["description: Reviews\n  tools: Read", "permissionMode: plan", "hooks:\n  PreToolUse: []"],
)
def test_an_agent_whose_restriction_would_be_missed_is_ignored(project, front_matter):
    project.add({".claude/agents/reviewer.md": document(front_matter)})
    run = project.turn(uses("task", agent="reviewer", prompt="Look"))
    assert run.statuses == ["error"] and "is ignored" in run.of_type("notice")[0]["text"]
