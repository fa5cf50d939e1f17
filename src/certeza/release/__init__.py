"""Which figures may be published, and with which label."""
