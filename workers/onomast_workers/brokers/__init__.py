"""Brokers carry messages and may lose them. The store knows what to send again."""
