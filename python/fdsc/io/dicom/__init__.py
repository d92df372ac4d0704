"""DICOM: headers, stacks, pixels, and derived series."""
