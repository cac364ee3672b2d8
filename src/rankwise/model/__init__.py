"""What every model shares: settings, fitted state and saving."""
