"""`creor exec` answers a slash command without asking the model."""


def test_the_answer_is_printed_as_text_and_as_json(project):
    [message] = project.creor("exec", "--json", "/help").of_type("message")
    run = project.creor("exec", "/help")
    assert "/undo" in message["text"]
    assert (run.code, run.stdout.strip()) == (0, message["text"].strip())
    assert project.model.requests == []
