"""CImTr, a joint embedding of first frames and camera paths, and the other measures of how paths compare."""
