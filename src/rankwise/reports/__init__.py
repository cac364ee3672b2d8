"""What every report shares: the page, its figures, and work that is kept in cells."""
