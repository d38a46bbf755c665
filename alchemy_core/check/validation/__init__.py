"""Validation of specs, record files and folders. A file is valid only if every record in it was recomputed.

`validate.py` finds the files, and `file_checker.py` takes each through these steps:

1. `expectation.py` says what the file should hold.
2. `expected_bytes.py` writes those records again. A file with the same bytes is valid without being parsed.
3. `scan/` parses any other file, and finds its faults.
4. `derived_files.py` and `checksums.py` check what only its manifest can tell.

`published/` compares files with the eight published datasets, and `downloads.py` asks for all eight. All findings go
into the file's `Report`.
"""
