"""Fitting rankers to the dump's links or to labelled queries."""
