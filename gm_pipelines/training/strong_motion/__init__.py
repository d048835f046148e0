"""The steps that turn record files into a dataset."""
