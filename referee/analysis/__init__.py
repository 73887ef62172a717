"""This package works out ratings, intervals, statistics of play and the audit from stored games."""
