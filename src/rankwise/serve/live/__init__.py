"""Serving beside a store: following its events, and the routes that write to it."""
