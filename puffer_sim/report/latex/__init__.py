"""Tables that fit one column of a two-column paper, for pdfTeX."""
