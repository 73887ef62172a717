"""Find the bot in a project as its author laid it out. Each language's module has an `entry_points`."""
