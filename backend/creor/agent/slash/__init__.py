"""The slash commands, for every front end."""
