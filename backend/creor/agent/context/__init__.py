"""What the model is told: the prompt, instructions, mentions, diagnostics and summaries."""
