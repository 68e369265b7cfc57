"""Talks to model APIs. `selection` chooses an endpoint, and `connecting` gives its provider."""
