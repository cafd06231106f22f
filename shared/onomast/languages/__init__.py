"""What differs from one language to the next: folding, stemming, word lists and the forms of names."""
