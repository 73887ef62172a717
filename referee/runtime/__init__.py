"""Confining, timing and reaping a process."""
