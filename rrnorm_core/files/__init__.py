"""Tables as people save them: one reader and one writer."""
