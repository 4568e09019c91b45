"""These are the rules of the product: pure, and on the standard library alone."""
