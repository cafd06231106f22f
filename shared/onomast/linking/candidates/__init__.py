"""The entities that each mention may mean."""
