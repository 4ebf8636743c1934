"""An operator of the table in PyTorch: called eagerly, or through the dispatcher."""
