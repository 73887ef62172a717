"""Confine, time and clean up after a process."""
