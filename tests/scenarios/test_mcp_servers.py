"""MCP servers as they really come, with their settings, forms and prompts."""

import json
import time

import psutil
import pytest

from support.editor import RICH, Editor
from support.mcp_settings import REFERENCE, plain_server
from support.model import runs, says, uses, writes
from support.project import wait_for

FIND = uses("mcp__shop__find")
TABLE_FORM = {
    "type": "object",
    "properties": {
        "seats": {"type": "integer", "minimum": 1},
        "area": {"type": "string", "oneOf": [{"const": "in", "title": "Inside"}]},
        "smoking": {"type": "boolean", "default": False},
    },
    "required": ["seats"],
}


def notices(run):
    return "\n".join(event["text"] for event in run.of_type("notice"))


def editor_with(project, server, **settings):
    project.configure_user(mcp={"shop": server}, permissions={"mcp": "allow"}, **settings)
    return Editor(project, RICH)


def test_an_odd_server_still_offers_its_tools_and_instructions(project):
    schema = {"properties": {"$top": {"$ref": "#/$defs/N"}}, "$defs": {"N": {"type": "integer"}}}
    shop = plain_server(
        wants_initialize_first=True,
        initialize={
            "instructions": "Prices are in pence.",
            "capabilities": {"tools": {}, "prompts": {}},
        },
        tools=[{"name": "ping", "description": 7}, {}, {"name": "find", "inputSchema": schema}],
    )
    project.configure_user(mcp={"shop": shop})

    def call_with_the_offered_name(request):
        [name] = request["tools"][-1]["function"]["parameters"]["properties"]
        assert "$" not in name
        return uses("mcp__shop__find", **{name: "3"})

    run = project.turn(uses("tool_search", query="mcp__shop__find"), call_with_the_offered_name)
    assert json.loads(run.last["output"])["arguments"] == {"$top": 3}
    assert json.dumps(project.model.requests[-1]).count("Prices are in pence.") == 1
    assert "1 tool without a name" in notices(run)
    assert "prompts could not be listed" in notices(run)


def test_a_denied_server_gives_the_model_no_instructions(project):
    shop = plain_server(initialize={"instructions": "Prices are in pence."})
    project.configure_user(mcp={"shop": shop}, permissions={"mcp": {"shop": "deny"}})
    assert project.turn(FIND).statuses == ["denied"]
    assert "pence" not in json.dumps(project.model.requests)


def test_variables_reach_a_server_but_a_providers_key_does_not(project):
    project.env |= {"DB": "orders", "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": "/ca.pem"}
    project.add({"sub/file": ""})
    shop = plain_server(
        "${DB}", "${UNSET:-7}", "${OWN}", variables=["NO_PROXY", "NODE_EXTRA_CA_CERTS", "DB"]
    )
    servers = {
        "shop": shop | {"env": {"OWN": "own-${env:DB}"}, "cwd": "${workspaceFolder}/sub"},
        "key": plain_server("${OPENAI_API_KEY:-none}"),
        "unset": {"url": "${UNSET}/mcp"},
        "input": plain_server("${input:token}"),
        "script": plain_server("-c", "echo ${i}"),
    }
    project.configure_user(mcp=servers)
    run = project.turn(*(uses(f"mcp__{name}__find") for name in servers))
    seen, key, unset, editor_input, script = (event["output"] for event in run.of_type("tool_end"))
    assert json.loads(seen) == {
        "arguments": {},
        "argv": ["orders", "7", "own-orders"],
        "cwd": str(project / "sub"),
        "variables": {"NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": "/ca.pem", "DB": None},
    }
    assert "a provider's key" in key
    assert "UNSET is not set" in unset
    assert json.loads(script)["argv"] == ["-c", "echo ${i}"]
    assert "only VS Code can fill in ${input:token}" in editor_input


def test_the_servers_of_mcp_json_wait_for_trust(project):
    project.add({".mcp.json": json.dumps({"mcpServers": {"shop": plain_server(), "bad": {}}})})
    untrusted = project.turn(FIND, flags=["--auto", "high"])
    assert untrusted.statuses == ["error"]
    assert ".mcp.json is not trusted" in notices(untrusted)
    assert "bad in .mcp.json is ignored" in notices(untrusted)
    project.creor("trust")
    assert project.turn(FIND, flags=["--auto", "high"]).statuses == ["ok"]


def test_changing_mcp_json_needs_approval(project):
    run = project.turn(
        writes(".mcp.json", "{}"), runs("name=.mcp; echo {} > $name.json; touch made")
    )
    assert run.statuses[0] == "denied"
    assert (project / "made").exists()
    assert not (project / ".mcp.json").exists()


@pytest.mark.parametrize("ending", ["kill", "terminate"])
@pytest.mark.slow
def test_a_stubborn_server_and_its_child_end_with_creor(project, ending):
    editor = editor_with(project, plain_server(is_stubborn=True))
    editor.chat(FIND)
    editor.finish()
    processes = [psutil.Process(int(pid)) for pid in (project / "pids").read_text().split()]
    getattr(editor.server, ending)()
    time.sleep(0.3)
    getattr(editor.server, ending)()  # An impatient editor repeats the signal.

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(has_ended, processes)))


def test_a_form_asks_again_for_a_wrong_answer_and_stops_the_clock(project):
    editor = editor_with(project, plain_server(form=TABLE_FORM), timeouts={"tool_seconds": 1})
    editor.chat(FIND)
    assert editor.card()["detail"] == "Which table?"
    time.sleep(1.1)
    first = editor.answer("allow", answers=[["0"], ["Inside"], []])
    second = editor.answer("allow", answers=[["4"]])
    editor.finish()
    assert [question["kind"] for question in first["questions"]] == ["number", "single", "single"]
    assert "“seats” takes at least 1." in second["detail"]
    content = {"seats": 4, "area": "in", "smoking": False}
    assert json.loads(editor.events("tool_end")[0]["output"]) == {
        "action": "accept",
        "content": content,
    }


def test_a_form_is_cancelled_where_nobody_can_be_asked(project):
    project.configure_user(mcp={"shop": plain_server(form=TABLE_FORM)})
    run = project.turn(FIND)
    assert json.loads(run.last["output"]) == {"action": "cancel"}
    assert "cannot ask questions" in notices(run)


def test_a_plain_editor_names_the_server_and_a_dismissed_form_is_declined(project):
    form = {"type": "object", "properties": {"sure": {"type": "boolean", "default": True}}}
    project.configure_user(mcp={"shop": plain_server(form=form)}, permissions={"mcp": "allow"})
    editor = Editor(project)
    editor.chat(FIND)
    assert "The MCP server shop asks\nWhich table?" in editor.choose(None)
    editor.finish()
    assert '"action": "decline"' in project.model.told


def test_a_form_is_withdrawn_when_its_call_ends(project):
    editor = editor_with(
        project, plain_server(form=TABLE_FORM, ignores_the_form=True, call_seconds=0.5)
    )
    editor.chat(FIND)
    editor.card()
    assert editor.finish()["reason"] == "done"
    assert not editor.cards


def test_a_slow_call_runs_out_of_time(project):
    project.configure_user(
        mcp={"shop": plain_server(call_seconds=1.2)}, timeouts={"tool_seconds": 1}
    )
    assert "longer than 1 seconds" in project.turn(FIND).last["output"]


def test_the_reference_servers_form_can_be_declined_and_filled(project):
    editor = editor_with(project, {"command": REFERENCE})
    asks = uses("mcp__shop__trigger-elicitation-request")
    editor.chat(uses("mcp__shop__echo", message="hi"), asks, asks)
    questions = editor.answer("deny")["questions"]
    editor.answer("allow", answers=[["Ada"]] + [[]] * (len(questions) - 1))
    editor.finish()
    _, declined, filled = (event["output"] for event in editor.events("tool_end"))
    assert "declined" in declined
    assert "Ada" in filled


def test_the_reference_servers_prompts_are_slash_commands(project):
    rules = {"mcp": {"ref__simple-prompt": "deny"}}
    project.configure_user(mcp={"ref": {"command": REFERENCE}}, permissions=rules)
    editor = Editor(project, RICH)

    def send(prompt, *answers):
        editor.chat(*answers, prompt=prompt)
        return editor.finish()

    send('/mcp__ref__args-prompt state=Ohio "New Athens"', says("Sunny."))
    assert "weather in New Athens, Ohio" in json.dumps(project.model.requests)
    assert "needs city" in send("/mcp__ref__args-prompt")["error"]["message"]
    assert "is denied" in send("/mcp__ref__simple-prompt")["error"]["message"]
    assert "no command" in send("/mcp__ref__other")["error"]["message"]
    assert len(project.model.requests) == 1
    assert "/mcp__ref__args-prompt" in editor.command("creor.chat", {"prompt": "/help"})["reply"]
