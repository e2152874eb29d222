name: pulseseg
display_name: pulseseg
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: pulseseg.segment
      title: Segment an image
      python_name: pulseseg.napari._segment:SegmentWidget
    - id: pulseseg.network
      title: Watch a network pulse
      python_name: pulseseg.napari._network:NetworkWidget
  widgets:
    - command: pulseseg.segment
      display_name: Segment
    - command: pulseseg.network
      display_name: Watch a network
