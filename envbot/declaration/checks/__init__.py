"""These checks find what is wrong with a declaration, offline."""
