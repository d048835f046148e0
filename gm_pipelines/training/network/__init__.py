"""The steps that turn a network's files into a dataset."""
