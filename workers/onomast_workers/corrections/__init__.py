"""Corrections in jobs: those that a job starts with, and those made on it once it has finished."""
