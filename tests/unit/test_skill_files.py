import pytest

from creor.addons.front_matter import list_field, name_field, split_front_matter, text_field
from creor.addons.skill_arguments import fill_in_arguments
from creor.protocol.base import CreorError


@pytest.mark.parametrize(
    ("lines", "description"),
    [
        ("description: Ships\nargument-hint: [version] [channel]", "Ships"),
        ('description: "Ship it" or "go": releases', '"Ship it" or "go": releases'),
        (
            "description: Use when: asked,\n  or at night # a comment",
            "Use when: asked, or at night",
        ),
        ("description: [beta] Closes #12", "[beta] Closes #12"),
        ("description: [To be written]", "To be written"),
        ("# A comment\nDescription:Ships", "Ships"),
        ("description: >\n  Ships\n  it\nglobs: *.py", "Ships it"),
        ("description: `ship` it\n<example>\nGo\n</example>", "`ship` it <example> Go </example>"),
    ],
)
def test_front_matter_need_not_be_valid_yaml(lines, description):
    fields, body = split_front_matter(f"---\n{lines}\ntools:\n- read\n---\nBody.")
    assert (text_field(fields, "description"), fields["tools"]) == (description, ["read"])
    assert body == "Body."


def test_front_matter_that_does_not_start_with_a_field_is_refused():
    with pytest.raises(CreorError, match="not valid"):
        split_front_matter("---\n  tools: read\nname: a: b\n---\n")


@pytest.mark.parametrize("value", ["Write Bash(git add:*)", '"Write", "Bash(git add:*)"'])
def test_a_list_on_one_line_keeps_a_pattern_with_its_tool(value):
    fields, _ = split_front_matter(f"---\ntools: {value}\n---\n")
    assert list_field(fields, "tools") == ["Write", "Bash(git add:*)"]


@pytest.mark.parametrize(("declared", "name"), [("PDF Tools", "pdf-tools"), ("Q&A", "folder")])
def test_a_title_becomes_a_name_if_it_can(declared, name):
    assert name_field({"name": declared}, default="folder") == name


@pytest.mark.parametrize(
    ("text", "arguments", "filled"),
    [
        ("$0 to $1", "a b", "a to b"),
        ("$1 to $2, $3", r'"a b" C:\x', r"a b to C:\x, $3"),
        ("$ARGUMENTS[1] of $ARGUMENTS", "it's $1", "$1 of it's $1"),
        ("$1 costs $1.50 or $10", "tea", "tea costs $1.50 or $10"),
        ("Do $ARGUMENTS.", "", "Do ."),
    ],
)
def test_arguments_are_filled_in_once(text, arguments, filled):
    assert fill_in_arguments(text, arguments, has_numbered=True) == filled


def test_a_shells_variable_stays_in_a_skill_that_takes_no_numbered_arguments():
    assert fill_in_arguments("awk '{print $1}'", "a", has_numbered=False) == "awk '{print $1}'"
