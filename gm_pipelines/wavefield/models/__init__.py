"""The components of WavefieldPipeline."""
