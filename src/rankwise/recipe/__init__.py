"""All that decides how a model is trained: declared once, stored with the model, and replayed.

Every command imports `settings`, so this file imports nothing.
"""
