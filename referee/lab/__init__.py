"""This package holds an author's tools, such as check, compare, tune and simulate."""
