"""This package reads the config file, and checks settings wherever they come from."""
