"""Runs a session's turns in a draft, and reviews, applies and compares drafts."""
