"""Everything that people look at. Reads records, never writes them."""
