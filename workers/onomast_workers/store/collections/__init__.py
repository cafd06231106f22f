"""Collections: their documents with one current version each, and NIL clusters that outlive jobs."""
