"""The Stan programs."""
