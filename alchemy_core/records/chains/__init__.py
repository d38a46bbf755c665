"""What is asked, what is true and what is shown, as arrays of numbers. Nothing here knows how a record is spelled."""
