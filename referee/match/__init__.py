"""Drives one table: asks the bots, applies the rules, makes game records."""
