"""This package has a small module for each command, which reads its arguments, calls the rest and prints."""
