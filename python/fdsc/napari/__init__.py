"""The napari plug-in. napari finds it through `napari.yaml`; nothing else in fdsc imports it."""
