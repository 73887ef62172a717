"""This package makes the tables, stories and pages that people read. It never changes results."""
