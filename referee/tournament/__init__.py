"""This package runs one tournament: it admits the bots, chooses the tables and plays them."""
