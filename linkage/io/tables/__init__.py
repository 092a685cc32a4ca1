"""Tables of text: match their columns to a schema, and convert their cells."""
