"""Drafts: private views of the workspace, and what has changed in them."""
