"""The French national claims database."""
