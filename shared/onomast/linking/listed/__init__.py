"""Finding and linking the entities of the user's own list, around any detector and ranker."""
