"""Fetching files over HTTP, and a wiki's newest complete dump from Wikimedia or a mirror."""
