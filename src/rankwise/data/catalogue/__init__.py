"""What is known of items, and the distances between them."""
