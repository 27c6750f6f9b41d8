"""Arrays in, arrays out. No I/O."""
