"""What a spec means once it is read. A field that is declared by `key` is also that key's only declaration."""
