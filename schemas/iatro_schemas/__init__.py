"""Each table once: columns, types, key and meaning."""
