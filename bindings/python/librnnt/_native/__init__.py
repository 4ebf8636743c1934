"""The shared library: loading it, its declarations, the operator table, and Ctrl-C."""
