"""Pure functions from effects to verdicts."""
