"""The public bulletin: one page that holds only publishable figures."""
