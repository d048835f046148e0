"""Dataset preparation, objectives, the training loop and the named recipes."""
