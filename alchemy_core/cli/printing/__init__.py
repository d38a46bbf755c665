"""How each command prints its results. A command imports its module here only when it runs."""
