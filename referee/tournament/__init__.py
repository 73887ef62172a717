"""Config, schedule, running matches on workers, and the results store."""
