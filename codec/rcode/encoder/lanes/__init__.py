"""How the encoder finds a recipe. Nothing here is part of the format."""
