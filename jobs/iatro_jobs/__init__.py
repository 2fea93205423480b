"""The command line, and one short module for each stage."""
