"""Runs scheduled prompts, each in a session of its own."""
