"""What the editor lends to Creor: documents, prompts, diagnostics and models."""
