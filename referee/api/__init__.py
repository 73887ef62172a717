"""The Python API: check the arguments, call a use case, and return plain values."""
