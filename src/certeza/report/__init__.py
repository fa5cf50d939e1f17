"""Pages and exports, rendered from stored results."""
