"""Tables as people save them, read as text and then typed."""
