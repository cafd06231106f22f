"""The detector that a build trains: it lists the spans that could be names, and boosted trees score them."""
