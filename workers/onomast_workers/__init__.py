"""The running system: producer, queues, coordinator, store, web server and command line."""

import gc

# Imports and batches make many small objects and hardly a cycle.
gc.set_threshold(100_000)
