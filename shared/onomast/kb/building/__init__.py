"""The steps that turn a dump into a KB folder."""
