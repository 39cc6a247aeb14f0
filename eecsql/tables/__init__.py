"""Tables on their way in and out: readers, checks, results folders and SQL."""
