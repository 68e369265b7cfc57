"""The agent: sessions, the loop of a turn, and the path that every tool call takes."""
