"""Readers of records with named fields: CSV, TSV, JSON and Parquet."""
