"""Decides whether the effects of a tool call are allowed, need approval, or are denied.

Start at `Gate` in `verdicts.py`. The gate only answers: it never asks the user or runs anything.
"""
