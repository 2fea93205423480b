"""The reports of the two cohort studies."""
