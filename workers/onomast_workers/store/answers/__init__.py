"""The answers of jobs, and the ways to read them."""
