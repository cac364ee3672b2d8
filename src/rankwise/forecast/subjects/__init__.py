"""What a forecaster knows of one kind of list: users', or those of search queries."""
