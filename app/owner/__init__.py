"""/owner: what members look for, and the owner's corrections."""
