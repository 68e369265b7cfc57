"""A chat in an editor that has no Creor plugin."""
