"""Approvals and reviews while they wait for the user."""
