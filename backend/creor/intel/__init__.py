"""Code intelligence: language servers, the checks that use them, and the search index."""
