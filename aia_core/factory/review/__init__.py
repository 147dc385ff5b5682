"""`aia review`: a person looks at pairs in a browser, and decides on them."""
