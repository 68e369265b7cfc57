"""creor.json, trust and remembered grants."""
