"""What a table's columns and cells mean, whether it came from a file or a frame."""
