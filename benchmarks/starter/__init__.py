"""Making the starter model, and judging it."""
