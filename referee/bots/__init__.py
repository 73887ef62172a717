"""Finding, building, sandboxing, launching, timing and reaping a bot's process."""
