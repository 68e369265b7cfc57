"""What the editor provides to Creor: documents, prompts, diagnostics and models."""
