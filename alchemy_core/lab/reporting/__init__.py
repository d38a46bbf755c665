"""An experiment's report: `report.html`, and its plots and tables as files for a paper. Start at `report_files.py`.

It is made from the files of a results folder alone, which `stored/` reads. They become one long table of
`measurements`. Each of the `plots` and `tables` is a choice of its rows, and `page.py` puts them in order.
"""
