"""Block codecs, and the choice among them."""
