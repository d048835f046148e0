"""What both pipelines share: the base class, schedulers, checkpoints and the Hub."""
