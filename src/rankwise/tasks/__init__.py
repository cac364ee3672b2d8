"""What lists are for, the folds that judge them, and the search of settings."""
