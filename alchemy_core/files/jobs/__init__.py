"""Planning and running work that writes files."""
