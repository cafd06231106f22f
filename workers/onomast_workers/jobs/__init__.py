"""Making jobs, moving them through their phases, and saying how far they are."""
