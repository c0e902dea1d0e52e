"""FROZEN: what stored bytes mean. A change here can break files that users keep."""
