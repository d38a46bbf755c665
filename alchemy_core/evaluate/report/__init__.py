"""The report: one page that opens with the answer, and in which every output can be read.

An experiment and `score --report` each describe a `Page`. Its `Chart`s are drawn by `drawing/`, and its outputs are
packed for the script that browses them.
"""
