"""Bullshit itself: cards, the true state, and what one seat may see. No I/O."""
