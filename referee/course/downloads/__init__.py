"""This package turns a class's bulk download into one entry for each person."""
