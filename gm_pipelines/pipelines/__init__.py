"""The two pipelines and the base that loads, saves and samples them."""
