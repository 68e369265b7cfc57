"""Tools that work on the session itself: its plans, jobs, child agents and notes."""
