"""The steps from each released format of the store to the next. Alembic runs those in `versions/`."""
