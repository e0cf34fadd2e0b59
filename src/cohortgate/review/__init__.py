"""`cohortgate review`: the cases behind a result, a verdict or a ranking, in a browser on this machine."""
