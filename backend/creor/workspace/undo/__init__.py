"""Undoes and redoes what the journal has recorded."""
