"""Work that joins the store, files and learning: import, train, evaluate, schedule."""
