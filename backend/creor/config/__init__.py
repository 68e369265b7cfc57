"""Reads and checks creor.json, and stores what the user has trusted and allowed."""
