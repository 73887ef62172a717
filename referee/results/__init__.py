"""This package stores and reads results. No other code knows SQL or the stored bytes."""
