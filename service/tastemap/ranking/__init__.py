"""What the stages of a list are made of. No I/O."""
