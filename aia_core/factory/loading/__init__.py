"""Reading a data set: which pairs are in service, and their frames."""
