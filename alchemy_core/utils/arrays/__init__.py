"""Work on whole arrays: rows of unequal length, matrices of bytes, Arrow columns and hashing."""

# This allocates 30 MB and frees them at once. Once glibc has freed a chunk so large, it keeps smaller ones for reuse,
# which spares each batch its page faults.
bytes(30 << 20)
