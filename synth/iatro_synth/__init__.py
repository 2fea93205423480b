"""The simulators, and the scoring of results against their truth."""
