"""An experiment's report: `report.html`, and its plots and tables as files for a paper.

The outcomes become one long table of `measurements`. Each of the `plots` and `tables` is a choice of its rows.
"""
