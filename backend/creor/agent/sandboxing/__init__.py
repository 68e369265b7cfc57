"""Turns the rules into the policy of a sandbox."""
