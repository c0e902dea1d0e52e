"""The papers' families and predictors. Frozen wherever a coded bit depends on them."""
