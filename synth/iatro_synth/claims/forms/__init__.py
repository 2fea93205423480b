"""One simulated population, written as SNDS tables or as plain files."""
