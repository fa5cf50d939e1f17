"""Design-based and Bayesian estimates from household surveys."""
