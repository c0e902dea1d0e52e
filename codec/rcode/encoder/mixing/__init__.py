"""The search for a plan of the `mixing` model, which the `max` level adds."""
