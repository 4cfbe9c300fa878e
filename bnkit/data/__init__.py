"""Files and frames to integer codes, chunk by chunk, and results back to files."""
