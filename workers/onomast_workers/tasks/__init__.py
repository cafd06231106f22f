"""One thin module a queue. `shift` has what every task does around its stage."""
