"""Finds the bot in a project as its author laid it out: one module a language, and the choice among them."""
