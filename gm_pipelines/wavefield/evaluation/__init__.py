"""Its evaluation against recordings."""
