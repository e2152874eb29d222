name: pulseseg
display_name: pulseseg
categories: [Segmentation, Measurement, Annotation, IO]
contributions:
  commands:
    - id: pulseseg.segment
      title: Segment an image
      python_name: pulseseg.napari._segment:SegmentWidget
    - id: pulseseg.correct
      title: Correct labels by clicks
      python_name: pulseseg.napari._correct:CorrectWidget
    - id: pulseseg.network
      title: Watch a network pulse
      python_name: pulseseg.napari._network:NetworkWidget
    - id: pulseseg.read
      title: Open an image with its channels and units
      python_name: pulseseg.napari._reader:reader_for
  readers:
    - command: pulseseg.read
      accepts_directories: true
      filename_patterns: [
        "*.bmp", "*.btf", "*.czi", "*.dcm", "*.gif", "*.j2c", "*.j2k", "*.jp2", "*.jpeg",
        "*.jpf", "*.jpg", "*.jph", "*.jpx", "*.lif", "*.lsm", "*.mrc", "*.mrcs", "*.nd2",
        "*.ndpi", "*.nhdr", "*.nii", "*.nii.gz", "*.npy", "*.nrrd", "*.pbm", "*.pdf",
        "*.pgm", "*.png", "*.pnm", "*.ppm", "*.qptiff", "*.rec", "*.stk", "*.svs", "*.tf8",
        "*.tif", "*.tiff", "*.webp", "*.zarr"
      ]
  widgets:
    - command: pulseseg.segment
      display_name: Segment
    - command: pulseseg.correct
      display_name: Correct
    - command: pulseseg.network
      display_name: Watch a network
