"""The rcode command."""
