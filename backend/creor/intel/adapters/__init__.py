"""Makes programs that do not answer LSP's requests for diagnostics look like ones that do."""
