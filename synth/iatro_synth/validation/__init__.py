"""Scoring the pipeline against the truth of simulated populations."""
