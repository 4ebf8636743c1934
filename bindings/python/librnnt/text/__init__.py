"""Vocabularies, spelling and n-gram models. Nothing here knows of audio."""
