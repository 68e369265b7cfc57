"""The loop and the one dispatch path."""
