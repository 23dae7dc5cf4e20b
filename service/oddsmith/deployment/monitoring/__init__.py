"""Does the model in service still work? What goes into the ledger, and what is read from it."""
