"""What a user of the peers would write for a whole job, with each tool on its defaults."""
