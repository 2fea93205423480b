"""Each stage reads tables, calls the library and writes tables."""
