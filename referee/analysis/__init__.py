"""Elo, intervals, sequential tests and play statistics: records in, numbers out."""
