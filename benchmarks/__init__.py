"""Speed, memory and long validations. Run `python -m benchmarks [AREA...]` from the checkout."""
