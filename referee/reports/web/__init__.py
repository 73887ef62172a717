"""The static web site of `referee report`."""
