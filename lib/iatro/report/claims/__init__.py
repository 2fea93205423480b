"""The report of a claims study: one module a section, and `compose` puts them in order."""
