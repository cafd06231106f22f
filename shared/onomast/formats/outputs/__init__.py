"""Writers of the files that users take away."""
