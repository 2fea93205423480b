"""The only code that starts Spark or touches Delta."""
