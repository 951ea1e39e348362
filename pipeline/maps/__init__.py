"""Proposing, checking and drawing scene maps."""
