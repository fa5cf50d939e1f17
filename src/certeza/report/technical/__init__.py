"""The technical report: a national page and one for each region."""
