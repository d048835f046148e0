"""Its training task and recipes."""
