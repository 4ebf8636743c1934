"""Decoding with a transducer: its weights, its predictor, and the search."""
