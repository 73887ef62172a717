"""A live contest: accounts, uploads, a practice ladder, and the tournament at the deadline."""
