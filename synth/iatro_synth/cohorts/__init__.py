"""The simulators of the two cohort studies. Their parameters are the TOML files beside them."""
