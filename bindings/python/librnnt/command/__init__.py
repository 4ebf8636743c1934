"""The librnnt command. Only `main` and the verbs may be imported before the extras are known to be there."""
