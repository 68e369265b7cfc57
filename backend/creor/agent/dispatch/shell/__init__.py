"""The path of a shell command, from its approval to its result."""
