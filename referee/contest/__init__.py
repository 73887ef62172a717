"""The use cases. They take values, return values and report progress; they print nothing."""
