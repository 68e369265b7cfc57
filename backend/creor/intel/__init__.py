"""What Creor knows of the code: language servers, checks and the search index."""
