"""Finding the names in a batch of documents, and tying each to the longest one that it stands for."""
