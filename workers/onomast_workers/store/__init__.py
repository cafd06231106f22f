"""The store: the one record of jobs and their progress. Only this package writes SQL."""
