"""A simulated population, its claims, and the effects planted in them."""
