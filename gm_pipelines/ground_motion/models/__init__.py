"""The components of GroundMotionPipeline."""
