"""This package runs a live contest: accounts, uploads, a ladder, and the tournament at the deadline."""
