"""Reports as text, as HTML and as JSON. Nothing here decides what is true."""
