"""Work that runs to an end: import, train, evaluate, export, roll up. And the scheduler."""
