"""The whole chain on generated video: `python -m farlane.demo`."""
