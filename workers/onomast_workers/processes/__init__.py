"""Worker processes, and those that start and watch them."""
