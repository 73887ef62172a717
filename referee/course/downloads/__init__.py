"""Turns a class's bulk download into one entry a person."""
