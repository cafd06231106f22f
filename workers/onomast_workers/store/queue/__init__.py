"""The work in flight: claims on batches, dispatch, blame, heartbeats and counters."""
