import json

from support.model import edits, offered, runs, says, uses, writes

SPEC = {
    "title": "Mend the sum",
    "description": "It subtracts.",
    "tasks": [{"title": "Change the sign", "complexity": "low"}],
    "architecture": "One line.",
    "risks": ["None known"],
    "success_criteria": ["2 + 3 is 5"],
}


def test_the_first_request_is_bounded_and_tools_load_by_name_or_keyword(project):
    about = "---\ndescription: " + "Does a great deal. " * 30 + "\n---\nBody."
    project.add({f".agents/skills/skill-{n}/SKILL.md": about for n in range(150)})
    project.add({f".creor/agents/agent-{n}.md": about for n in range(50)})
    project.turn(*(uses("memory", action="save", text=f"{n} é" * 200) for n in range(4)))
    start = len(project.model.requests)
    run = project.turn(
        uses("tool_search", query="FetchUrl, apply_patch"),
        uses("tool_search", query="remember something for later sessions"),
        uses("tool_search", query="zzz"),
    )
    first, second, third, _ = project.model.requests[start:]
    assert len(json.dumps(first, separators=(",", ":"), ensure_ascii=False).encode()) < 40_000
    assert all(
        word in first["messages"][0]["content"] for word in ("worktree", "skill-0", "agent-0")
    )
    assert offered(second) == [*offered(first), "webfetch", "apply_patch"]
    assert offered(third)[len(offered(second))] == "memory" and run.last["summary"] == "none"
    project.turn(flags=["--continue"])
    assert "webfetch" in offered(project.model.requests[-1])


def test_todos_are_shown_kept_under_creor_and_outlive_compaction(project):
    project.git("init")
    todos = [{"content": "ship  it", "status": "in-progress", "activeForm": "Shipping"}, "test it"]
    run = project.turn(uses("TodoWrite", todos=todos))
    assert [each["status"] for each in run.of_type("todos")[0]["todos"]] == [
        "in_progress",
        "pending",
    ]
    [kept] = (project / ".creor/todos").glob("*.md")
    assert kept.read_text() == "- [>] 1. ship  it\n- [ ] 2. test it\n"
    assert project.git("status", "--porcelain") == b""
    project.turn(says("my-notes"), prompt="/compact", flags=["--continue"])
    run = project.turn(uses("todo"), flags=["--continue"])
    assert kept.read_text().strip() == run.last["output"]
    assert run.last["output"] in project.model.requests[-1]["messages"][0]["content"]


def test_creors_own_files_follow_no_link(project):
    (project / ".creor").symlink_to(project.home)
    assert project.turn(uses("todo", todos=["a"])).statuses == ["ok"]
    assert project.turn(uses("plan", **SPEC), flags=["--use-spec"]).statuses == ["error"]
    assert list(project.home.iterdir()) == []


def test_spec_mode_needs_a_whole_plan_saves_it_and_stays_locked(project):
    run = project.turn(
        uses("plan", plan="Just do it."),
        uses("plan", **SPEC),
        writes("a", "a"),
        flags=["--yolo", "--spec-model", "openai/architect"],
    )
    assert run.statuses == ["error", "denied", "denied"]
    assert "needs title, description, tasks" in run.of_type("tool_end")[0]["output"]
    [(name, text)] = project.files().items()
    assert name.startswith(".creor/specs/mend-the-sum-")
    assert b"1. **Change the sign** (low complexity)\n\n## Architecture" in text
    request = project.model.requests[0]
    assert request["model"] == "architect" and "plan" in offered(request)
    project.add({name: "with my notes"})
    project.turn(uses("plan", **SPEC), flags=["--continue", "--use-spec"])
    assert sorted(project.files().values()) == [text, b"with my notes"]
    assert project.turn(uses("plan", action="enter")).statuses == ["error"]  # nobody could end it


def test_a_goal_goes_on_until_there_is_evidence(project):
    project.add({"n": "count 1\n"})

    def completes(evidence):
        return uses("goal", action="complete", evidence=evidence)

    project.model.child_will("worker-1", writes("other", ""))
    run = project.turn(
        runs("cat n"),
        edits("n", "1", "2"),
        says("That should do."),
        completes("count 1"),  # from before the change
        runs("cat n; false"),
        completes("count 2"),  # from a failure
        uses("batch", calls=[{"tool": "bash", "arguments": {"command": "cat n; false"}}]),
        uses("jobs", action="create", title="count 2"),
        completes("count 2"),  # from a failure in a batch, and from its own words
        runs("cat n"),
        uses("task", agent="worker", prompt="go"),
        completes("count 2"),  # from before a child's change
        runs("cat n"),
        completes("count 2"),
        says("Met."),
        prompt="/goal raise the count",
    )
    ends = [each["status"] for each in run.of_type("tool_end") if each["tool"] == "goal"]
    assert ends == ["error"] * 4 + ["ok"] and not project.model.script
    assert run.of_type("goal")[-1]["outcome"] == "From bash: count 2"


def test_a_goal_pauses_at_its_budget_and_outlives_compaction(project):
    steps = (uses("glob", pattern=f"*.{n}") for n in range(2))
    run = project.turn(*steps, prompt="/goal --steps 2 never  enough", code=1)
    assert (len(project.model.requests), run.of_type("goal")[-1]["status"]) == (2, "paused")
    project.turn(says("my-notes"), prompt="/compact", flags=["--continue"])
    run = project.turn(prompt="/goal", flags=["--continue"])
    assert "never  enough" in project.model.requests[-1]["messages"][0]["content"]
    assert "stopped working" in run.of_type("notice")[0]["text"]


def test_memory_reaches_later_sessions_until_the_user_removes_it(project):
    run = project.turn(uses("memory", action="save", text="Tests need --slow."), flags=[])
    note = run.last["output"].split()[-1].rstrip(".")
    project.turn(uses("memory", action="save", id=note, text="Tests need --fast."), uses("memory"))
    assert "need --slow" in project.model.requests[-1]["messages"][0]["content"]
    assert "--fast" in project.model.told and "--slow" not in project.creor("memory").stdout
    deleting = uses("memory", action="delete", id=note)
    assert project.turn(deleting, flags=["--mode", "plan"]).statuses == ["denied"]
    assert "Nothing" in project.creor("memory", "--remove", note).stdout
    project.turn()
    assert "Tests need" not in json.dumps(project.model.requests[-1])


def test_skills_load_as_a_tool_and_as_a_command(project):
    front = "\ufeff---\r\nname: Release\r\ndescription: Use when: the user says ship\r\n---\r\n"
    project.add(
        {".agents/skills/cut/skill.md": front + "Run step-99.", ".creor/skills/bad/SKILL.md": ""}
    )
    own = project.state / "skills/deploy"
    own.mkdir(parents=True)
    (own / "SKILL.md").write_text("---\ndescription: >\n  Deploys\n  it.\n---\nSee hosts.txt.")
    (own / "hosts.txt").write_text("the-hosts")
    run = project.turn(
        uses("skill"),
        uses("skill", name="deploy", file="hosts.txt"),
        uses("skill", name="deploy", file="../../creor.json"),
        prompt="/release now",
        flags=[],
    )
    listed, hosts, _ = (each["output"] for each in run.of_type("tool_end"))
    assert listed == "deploy: Deploys it.\nrelease: Use when: the user says ship"
    assert (hosts, run.last["status"]) == ("the-hosts", "error")
    assert "Run step-99." in project.model.requests[0]["messages"][1]["content"]
    assert "bad/SKILL.md is ignored" in run.of_type("notice")[0]["text"]

    project.configure(permissions={"skill": {"release": "deny"}})
    assert project.turn(uses("skill", name="RELEASE")).statuses == ["denied"]
    assert "denied" in project.turn(prompt="/release", code=2).stderr
