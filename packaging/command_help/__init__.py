"""Makes the man page and the shells' completion from the table that the command line itself parses with."""
