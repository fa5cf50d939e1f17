"""Design-based estimates and their variances."""
