"""The papers' rules for predicting the next value."""
