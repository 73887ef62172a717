"""Tournaments for bots that play Bullshit. Every module is private: the interface is the command line."""
