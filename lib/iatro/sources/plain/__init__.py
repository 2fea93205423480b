"""The plain format: five kinds of file that mirror the claims tables."""
