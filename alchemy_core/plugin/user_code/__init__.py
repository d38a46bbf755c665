"""Users' code: telling one state of it from another, and sending it to other processes."""
