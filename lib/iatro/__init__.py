"""Drug-safety evidence from health-insurance claims."""
