"""What users pass, checked and made ready for the library."""
