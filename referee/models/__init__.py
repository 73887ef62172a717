"""Seat language models and agents. Only a contest that has one imports this package."""
