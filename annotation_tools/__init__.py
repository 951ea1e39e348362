"""Review: queue, edits, cross-checks, HTTP API and web page."""
