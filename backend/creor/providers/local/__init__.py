"""Downloads and runs models on the user's own computer."""
