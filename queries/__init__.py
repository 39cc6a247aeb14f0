"""SQL macros, one a file."""
