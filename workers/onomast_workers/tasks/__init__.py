"""What a worker does with a message. `runner` has what is around every task."""
