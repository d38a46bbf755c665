"""Ragged rows, byte matrices, Arrow columns and hashing. Nothing here knows about reasoning."""

# Once glibc has freed a chunk this large, it keeps smaller ones for reuse, which spares each batch its page faults.
bytes(30 << 20)
