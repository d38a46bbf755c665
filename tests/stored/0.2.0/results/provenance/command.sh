# Run this in the folder of the results. Another --output trains all models anew.
alchemy experiment provenance/lab.yaml --output .
