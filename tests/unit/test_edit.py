import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from creor.protocol.base import CreorError
from support.tools import changed

BOM = b"\xef\xbb\xbf"


def edit(before, old, new, **more):
    return changed(before, "edit", old_string=old, new_string=new, **more)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\nb\n", "a\r\nb", "a\r\nx", b"a\nx\n"),
        (b"a\r\nb\r\nc\nd\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\nd\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nb\nx\nc", b"A\r\nb\nx\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\n", "a\n", "a ", b"a b\n"),
        (b"a\nb\nc\n", "b\n", "", b"a\nc\n"),
        (b"#caf\xe9\nx=1\n", "x=1", "x=2", b"#caf\xe9\nx=2\n"),
        (b"#caf\xe9\nx=1\n", "x=1", "x='é'", b"#caf\xe9\nx='\xe9'\n"),
        (BOM + b"a\n", "a", "b", BOM + b"b\n"),
        ("x = 1\r\n".encode("utf-16"), "1", "2", "x = 2\r\n".encode("utf-16")),
        ("x = '→'\n".encode(), "→", "←", "x = '←'\n".encode()),
        (b"X\n", "X", r"$$ $& \1 \n", rb"$$ $& \1 \n" + b"\n"),
        (b"a\rb\x0cc\n", "b", "B", b"a\rB\x0cc\n"),
        (b"", "", "a\n", b"a\n"),
        (b"if a:\n\tb()\n", "    b()", "    c()", b"if a:\n\tc()\n"),
        (b"if a:\n\tb()\n", "    b()", "    if c:\n        b()", b"if a:\n\tif c:\n\t\tb()\n"),
        (b"if a:\n    b()\n", "\tb()", "\tif c:\n\t\tb()", b"if a:\n    if c:\n        b()\n"),
        (
            b"if a:\n  b()\n",
            "if a:\n    b()",
            "if a:\n    if c:\n        b()",
            b"if a:\n  if c:\n    b()\n",
        ),
        (
            b"    if a:\n        b()\n",
            "if a:\n    b()",
            "if a:\n    c()\nd()",
            b"    if a:\n        c()\n    d()\n",
        ),
        (b"        b()\n", "    b()", "    b()\n    c()", b"        b()\n        c()\n"),
        (
            b"        a()  \n        b()\n",
            "a()\n        b()",
            "a()\n        if z:\n            b()",
            b"        a()  \n        if z:\n            b()\n",
        ),
        (b"a  =  1  \r\nb\r\n", "a = 1\nb", "a = 1\nc", b"a  =  1  \r\nc\r\n"),
    ],
)
def test_an_edit_changes_what_it_names(before, old, new, after):
    assert edit(before, old, new) == after


def test_replace_all():
    assert edit(b"a a\r\nb\na\n", "a", "x\ny", replace_all=True) == b"x\r\ny x\r\ny\r\nb\nx\ny\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "cause"),
    [
        (b"a\nb\na\n", "a", "b", "lines 1, 3"),
        (b"aaa\n", "aa", "b", "several places"),
        (b"\tx\n\t\tx\n", "  x", "y", "lines 1, 2"),
        (b"f(){\n pay();\n}\n", "f(){\n log();\n}", "", "closest lines are:\n1\tf(){\n2\t pay"),
        (b"s = 'a  b'\n", "s = 'a b'", "x", "not in the file"),
        (b"not x\n", "notx", "y", "not in the file"),
        (b'say("hi")\n', "say(“hi”)", "y", "not in the file"),
        (b"a\n", "a", "a", "the same"),
        (b"a\n", "", "b", "empty"),
        (b"#caf\xe9\nx\n", "x", "→", "windows-1252, cannot hold '→'"),
        (b"\0\1a", "a", "b", "not a text file"),
    ],
)
def test_an_edit_is_refused_with_the_reason(before, old, new, cause):
    with pytest.raises(CreorError) as refusal:
        edit(before, old, new)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (BOM + b"a\r\n", "b\n", BOM + b"b\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nx\nc\n", b"a\r\nb\nx\nc\r\n"),
        (b"a\nb", "x\nb\n", b"x\nb"),
        (b"a\r\nb\r\n", "x\nb", b"x\r\nb\r\n"),
        (b"a", "a\n", b"a\n"),
        (BOM, "a", BOM + b"a"),
    ],
)
def test_write_keeps_the_files_form(before, content, after):
    assert changed(before, "write", content=content) == after


WORDS = st.text("ab é\t\x0c", max_size=6)
LINES = st.lists(st.tuples(WORDS, st.sampled_from(["\n", "\r\n"])).map("".join), max_size=6).map(
    "".join
)
FORMS = [
    (b"", "utf-8"),
    (BOM, "utf-8"),
    (b"\xff\xfe", "utf-16-le"),
    (b"\xfe\xff", "utf-16-be"),
    (b"", "latin-1"),
]


@given(
    LINES, WORDS, WORDS, LINES, st.text("xy \n", max_size=8), st.sampled_from(FORMS), st.booleans()
)
def test_any_edit_leaves_all_other_bytes_alone(above, left, right, below, new, form, ends_line):
    bom, codec = form
    head = above + left
    tail = f"{right}\r\n{below}" if ends_line else right
    start = bom + head.encode(codec)
    end = tail.encode(codec)
    try:
        after = edit(start + "TARGET".encode(codec) + end, "TARGET", new)
    except CreorError as refusal:
        # A short Latin-1 text can look like another encoding, and refusing it is safe.
        assume(codec != "latin-1")
        raise refusal
    assert after.startswith(start)
    lines = after[len(start) :].decode(codec).replace("\r\n", "\n")
    assert lines == (new + tail).replace("\r\n", "\n")
    assert after.endswith(below.encode(codec) if ends_line else end)
