"""The one shell around every model: a request in, and lists out."""
