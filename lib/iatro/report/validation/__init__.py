"""Figures of a validation against simulated truth."""
