"""This package holds the messages of protocol.md and the dealer that sends them. It does no I/O."""
