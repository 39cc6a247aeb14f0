"""What is believed about planets before any is seen."""
