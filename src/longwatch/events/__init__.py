"""Events that a user has taught: finding them in footage, and knowing them by their names."""
