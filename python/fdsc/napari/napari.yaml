name: fdsc
display_name: fdsc
categories: [Image Processing, IO]
contributions:
  commands:
    - id: fdsc.reader
      title: Open a CT scan
      python_name: fdsc.napari.scans:reader_for
    - id: fdsc.panel
      title: Denoise CT
      python_name: fdsc.napari.panel:Panel
  readers:
    # DICOM files are known by their content, and may have any name.
    - command: fdsc.reader
      filename_patterns: ["*"]
      accepts_directories: true
  widgets:
    - command: fdsc.panel
      display_name: Denoise CT
