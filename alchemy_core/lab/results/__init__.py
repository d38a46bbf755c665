"""The results of an experiment: typed data, from which the CSV files and the report are made."""
