"""The inverted index: words, their spellings, and the documents that hold them."""
