"""This package knows the people in a class: the roster, their entries and their downloads."""
