"""The session log, and what derives from it."""
