"""Stored results: the only code that knows SQL and stored bytes."""
