"""The only code that knows a provider's column names."""
