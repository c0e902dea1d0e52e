"""The families of distributions that a code is compared against."""
