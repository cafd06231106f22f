"""The running system: producer, queues, coordinator, store, web server and command line."""
