"""Fetching a wiki's newest complete dump from Wikimedia or a mirror."""
