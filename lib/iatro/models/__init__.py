"""Networks, trees, stacking and the training loop."""
