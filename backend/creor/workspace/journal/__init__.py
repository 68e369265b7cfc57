"""Records what the agent changes, so that it can be undone."""
