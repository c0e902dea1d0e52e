"""The search for a recipe of the `lanes` model."""
