"""TIFF: its pages, and what ImageJ and OME say of them."""
