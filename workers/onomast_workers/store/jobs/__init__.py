"""What is done to a whole job: storing it, moving it through its phases, stopping and deleting it."""
