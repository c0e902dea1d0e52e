"""A locator for each file format. A module, and with it its library, loads on first use."""
