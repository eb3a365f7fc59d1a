"""The parts of `tilefeed.ImageProcessor`."""
