"""Play at one table: ask the bots, apply the rules, and make game records."""
