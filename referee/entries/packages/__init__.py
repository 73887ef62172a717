"""Fetch the packages that an entry declares, without running any of its code."""
