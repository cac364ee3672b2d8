"""Where a server keeps events, items and the lists that it served: SQLite or PostgreSQL."""
