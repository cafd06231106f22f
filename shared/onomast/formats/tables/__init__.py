"""Readers of records with named fields: CSV, TSV, Excel, JSON and Parquet."""
