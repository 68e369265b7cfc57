"""Only `authorize` and the module for other questions may put anything to the user."""

import ast
from pathlib import Path

import pytest

import creor

PACKAGE = Path(creor.__file__).parent
MODULES_THAT_ASK = {"agent/dispatch/authorize.py", "agent/state/questions.py"}
# These only carry the cards of those two from a draft's process to the front end.
MODULES_THAT_RELAY = {"agent/drafting/relay.py", "agent/drafting/stand_ins.py"}


def uses_an_asker(source, *, is_tool):
    """A tool may call `services.user.ask`, which leads to the module for questions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in ("ask", "review"):
            receiver = ast.unparse(node.value)
            is_git = receiver.startswith("Git(") or receiver.endswith("git")
            is_user_channel = is_tool and receiver.endswith("user")
            if not (is_git or is_user_channel):
                return True
    return False


def test_no_other_module_calls_an_asker():
    found = {
        path.relative_to(PACKAGE).as_posix()
        for package in ("agent", "tools")
        for path in (PACKAGE / package).rglob("*.py")
        if uses_an_asker(path.read_text(encoding="utf-8"), is_tool=package == "tools")
    }
    assert found == MODULES_THAT_ASK | MODULES_THAT_RELAY


@pytest.mark.parametrize(
    "source", ["turn.user.asker.ask(card)", "queue.review(card, proposal)", "ask = host.asker.ask"]
)
def test_the_search_finds_a_stray_call(source):
    assert uses_an_asker(source, is_tool=True)
