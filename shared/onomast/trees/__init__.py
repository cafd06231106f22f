"""Ensembles of decision trees: fitting them, and walking them quickly."""
