"""What a project, a session and a turn hold."""
