"""Tools that search, read and propose changes to a Django model, made from its fields."""
