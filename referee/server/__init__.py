"""This package serves a live contest over HTTP. No rule of a contest lives here."""
