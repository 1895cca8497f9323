"""What the gate and the reader know of operations: routes, extents, actions and lists."""
