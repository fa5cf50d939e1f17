"""A synthetic survey of an invented country, whose true values are known."""
