"""FREE: what chooses among the ways to store data. No change here can break a stored file."""
