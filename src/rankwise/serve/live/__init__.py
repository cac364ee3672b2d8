"""Serving beside a store: keeping up with it, and the routes that write to it."""
