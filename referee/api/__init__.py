"""This package is the Python API. It checks the arguments, does the job and returns plain values."""
