"""``pileup``: the mean map around the rows of a user's list, and the test of each set of them."""
