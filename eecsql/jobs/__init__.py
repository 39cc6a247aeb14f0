"""Long work as shards that run anywhere and resume."""
