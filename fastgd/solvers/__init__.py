"""Routes to the optimum, and the choice between them."""
