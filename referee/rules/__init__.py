"""This package holds the rules of Bullshit: cards, the true state and each seat's view. It does no I/O."""
