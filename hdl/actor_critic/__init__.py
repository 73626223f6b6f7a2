"""The actor–critic: the shared blocks, put together around each of the two trace stores."""
