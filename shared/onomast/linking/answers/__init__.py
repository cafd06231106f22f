"""From a ranker's decision to answers and their explanations."""
