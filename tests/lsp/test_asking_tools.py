import json
import time

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import offered, runs, says, together, uses, writes

QUESTIONS = [
    {"question": "Which?", "options": [{"label": "red"}, "blue"]},
    {"question": "With?", "type": "multiple", "options": ["tests", "docs", "types"]},
]


def test_a_plan_is_sent_back_then_accepted_with_its_commands(project):
    editor = Editor(project, RICH)
    editor.chat(
        uses("plan", action="enter"),
        writes("early", ""),
        uses("plan", plan="Do it all."),
        uses("plan", plan="Do *less*.", commands=["touch a"]),
        runs("touch a"),
        runs("touch b"),
    )
    editor.answer("deny", feedback="too much")
    assert editor.answer("always")["command"] == "touch a"
    assert editor.answer("deny")["command"] == "touch b"
    editor.finish()
    assert list(project.files()) == ["a"]
    assert [each["settings"]["mode"] for each in editor.events("settings")] == ["plan", "agent"]


def test_questions_as_a_form_and_as_plain_prompts(project):
    editor = Editor(project, RICH)
    editor.chat(
        uses("question", questions=[*QUESTIONS, {"question": "How many?", "type": "number"}])
    )
    with pytest.raises(RequestFailed, match="takes a number"):
        editor.answer("allow", answers=[[], [], ["many"]])
    editor.answer("allow", answers=[["green"], [], ["3"]])
    editor.finish()
    assert project.model.told == "Which? green\nHow many? 3"

    plain = Editor(project)
    plain.chat(uses("question", questions=QUESTIONS), uses("question", questions=["Its name?"]))
    for title in ("blue", "types", "tests", "Done", "OK"):
        plain.choose(title)
    assert project.model.told == "Which? blue\nWith? types, tests"
    plain.chat(prompt="Tulip")
    plain.finish()
    assert project.model.told == "The user said: Tulip\nTulip"


def test_a_secret_reaches_commands_and_neither_the_model_nor_the_log(project):
    editor, value = Editor(project, RICH), 'pa"ss\\word'
    editor.chat(prompt="/permissions full-access")
    editor.chat(
        uses("secret_request", name="LD_PRELOAD", reason="no"),
        uses("secret_request", name="GITHUB_TOKEN", reason="to push"),
        runs('echo "is $GITHUB_TOKEN" | tee leaked; echo ${#GITHUB_TOKEN}; seq 9000'),
        uses("read", file_path="leaked"),
        runs('printf "%01993d%s\\n" 0 "$GITHUB_TOKEN" > long'),
        uses("read", file_path="long"),
    )
    editor.until(lambda: editor.cards)
    with pytest.raises(RequestFailed, match="Answer the card"):
        editor.chat(prompt=value)
    assert "$GITHUB_TOKEN" in editor.answer("allow", value=value)["title"]
    editor.finish()
    assert (project / "leaked").read_text() == f"is {value}\n"
    assert editor.events("tool_end")[-4]["output"].startswith("is [secret GITHUB_TOKEN]\n10\n")
    assert "0[secret GITHUB_TOKEN]… [the line goes on" in project.model.told
    stored = [path.read_text() for path in project.state.glob("sessions/**/*.*")]
    assert not any("ss\\" in text for text in [*stored, json.dumps(project.model.requests)])

    plain = Editor(project)
    plain.chat(uses("secret_request", name="A", reason="no masked field"))
    plain.finish()
    assert "withheld" in project.model.told


def test_a_childs_cards_come_one_at_a_time_and_name_it(project):
    editor = Editor(project, RICH)
    for number in (1, 2):
        project.model.child_will(f"worker-{number}", runs(f"touch {number}"))
    editor.chat(together(*(uses("task", agent="worker", prompt=f"task {n}") for n in (1, 2))))
    titles = set()
    for _ in range(2):
        editor.card()
        assert len(editor.cards) == 1
        titles.add(editor.answer("allow")["title"])
    editor.finish()
    assert titles == {f"worker-{n}: Run this command?" for n in (1, 2)}
    assert sorted(project.files()) == ["1", "2"]


def test_a_job_outlives_its_turn_and_a_notification_offers_its_file(project):
    project.add({"report.md": ""})
    editor = Editor(project, RICH)
    editor.chat(
        runs("echo serving | tee log; sleep 600", background=True),
        uses("notify", message="[x](command:quit)", file_path="report.md"),
    )
    assert "Undo covers it only" in editor.answer("allow")["detail"]
    assert "](command" not in editor.choose("Open report.md")
    assert editor.until(lambda: editor.sent("window/showDocument"))[0]["uri"] == editor.uri(
        "report.md"
    )
    editor.finish()

    def say(prompt):
        return editor.command("creor.chat", {"prompt": prompt, "sessionId": editor.session_id})[
            "reply"
        ]

    assert say("/jobs command-1").endswith("(running): echo serving | tee log; sleep 600\nserving")
    assert "(stopped)" in say("/jobs stop command-1")
    with pytest.raises(RequestFailed, match="no job"):
        say("/jobs none")


@pytest.mark.slow
def test_a_schedule_runs_once_with_two_windows_and_no_more_rights(project):
    made = project.turn(uses("cron", action="create", schedule="0 3 * * *", prompt="nightly-check"))
    project.turn(uses("cron", action="create", schedule="0 4 * * *", prompt="long missed"))
    [file] = project.state.glob("schedules/*/schedules.json")
    stored = json.loads(file.read_text())
    for schedule, seconds_ago in zip(stored["schedules"], (0, 9999), strict=True):
        schedule["next_run"] = time.time() - seconds_ago
    file.write_text(json.dumps(stored))
    project.model.requests.clear()
    project.model.will(writes("x", ""), uses("cron", action="list"), says("Checked."))

    editors = [Editor(project, RICH) for _ in range(2)]

    def reports():
        for editor in editors:
            editor.request("creor/grants")
        return [said for editor in editors for said in editor.sent("window/showMessage")]

    assert "“Scheduled: nightly-check” has run" in editors[0].until(reports)[0]["message"]
    time.sleep(1)  # the other window has had its look by now
    assert len(reports()) == 1 and len(project.model.requests) == 3 and project.files() == {}
    assert "question" not in offered(project.model.requests[0]) and "withheld" in project.model.told
    assert (
        editors[1].request("creor/sessions")["sessions"][0]["title"] == "Scheduled: nightly-check"
    )
    [left] = editors[1].request("creor/entries", kind="schedules", remove=made.last["summary"])[
        "entries"
    ]
    assert left["text"] == "long missed"
