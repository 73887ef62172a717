"""This package makes the static web site that `referee report` writes."""
