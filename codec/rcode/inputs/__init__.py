"""Files as users keep them: where to cut them into blocks, and which numbers they hold."""
