"""Takes: what a shot leaves behind."""
