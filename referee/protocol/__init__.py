"""The messages of protocol.md and bounded line framing. No I/O."""
