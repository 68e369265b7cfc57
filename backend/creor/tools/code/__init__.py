"""Tools that understand code."""
