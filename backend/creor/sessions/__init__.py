"""Stores each session as a log. The model's context and every view are derived from that log."""
