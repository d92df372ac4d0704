"""The methods that the FD-SC2 paper compares itself with, and BM3D."""
