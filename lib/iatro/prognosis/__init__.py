"""The two small cohort studies."""
