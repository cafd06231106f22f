"""What the entity table is counted from."""
