"""Chooses the model, and sends it requests."""
