"""Adds what compilers and linters find to what a file's language server found."""
