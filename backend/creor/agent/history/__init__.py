"""Undo, redo and rewind, as a session sees them."""
