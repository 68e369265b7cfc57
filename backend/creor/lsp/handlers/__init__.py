"""Answers the editor's requests, for each workspace folder."""
