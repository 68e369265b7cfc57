"""The connection to the editor, and the messages that cross it."""
