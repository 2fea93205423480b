"""Figures, tables and pages. Shows results and computes none."""
