"""What commands can count on in the real sandbox, on Linux and on macOS alike."""

import pytest

from support.model import runs
from support.sandbox import MEDIUM, outputs, python


@pytest.mark.parametrize(
    "command",
    [
        'echo works > "$TMPDIR/note" && cat "$TMPDIR/note"',
        'folder=$(mktemp -d) && echo works > "$folder/note" && cat "$folder/note"',
        "cat <<END\nworks\nEND",
        python(
            "import socket, tempfile; path = tempfile.mkdtemp() + '/' + 'a' * 45; "
            "server = socket.socket(socket.AF_UNIX); server.bind(path); server.listen(); "
            "socket.socket(socket.AF_UNIX).connect(path); print('works')"
        ),
        python(
            "import socket; server = socket.create_server(('127.0.0.1', 0)); "
            "socket.create_connection(server.getsockname()); print('works')"
        ),
    ],
    ids=["TMPDIR", "mktemp", "here-document", "Unix socket", "loopback"],
)
def test_a_command_can_use(project, command):
    [output] = outputs(project, command)
    assert output.strip() == "works"


def test_a_denied_file_is_hidden_and_the_home_folder_is_read_only(project):
    project.add({"private.txt": "made-up secret"})
    project.configure(sandbox={"filesystem": {"denied_paths": ["private.txt"]}})
    read = runs(python("print(open('private' + '.txt').read())"))
    write = runs(python("import pathlib; (pathlib.Path.home() / 'new').touch()"))
    run = project.turn(read, write, flags=MEDIUM)
    read_end, write_end = run.of_type("tool_end")
    assert "PermissionError" in read_end["output"] and "made-up secret" not in run.stdout
    assert "Errno" in write_end["output"] and not (project.home / "new").exists()
