"""Estimators and measures of performance."""
