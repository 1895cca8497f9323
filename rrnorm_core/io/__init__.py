"""Files in and out: tables as people save them, and a bundle's arrays."""
