"""Reports on data, and the regret of the predictors in theory."""
