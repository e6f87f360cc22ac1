"""The engines that find the nearest records."""
