"""Elo, intervals, the sequential test and play statistics: records in, numbers out."""
