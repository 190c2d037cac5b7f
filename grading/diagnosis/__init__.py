"""The reference formulas and the catalogue of mutations. Students never receive this package."""
