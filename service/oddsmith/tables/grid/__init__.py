"""From the rows of a text file or a worksheet to a table: which is the header, and which are data."""
