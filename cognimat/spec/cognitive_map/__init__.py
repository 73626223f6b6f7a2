"""The cognitive map's spec, the files that it names, and the design that follows from them."""
