name: napari-cervix
display_name: Cervix
categories: [Annotation, IO, Visualization]
contributions:
  commands:
    - id: napari-cervix.read
      title: Open a slide
      python_name: napari_cervix.gui.plugin.reader:get_reader
    - id: napari-cervix.sample
      title: Open a synthetic Pap slide
      python_name: napari_cervix.gui.plugin.reader:read_sample_slide
    - id: napari-cervix.write
      title: Save as QuPath GeoJSON
      python_name: napari_cervix.gui.plugin.writer:write_geojson
    - id: napari-cervix.workbench
      title: Workbench
      python_name: napari_cervix.gui.workbench:Workbench
    - id: napari-cervix.view
      title: View
      python_name: napari_cervix.gui.plugin.dock_widgets:ViewDockWidget
    - id: napari-cervix.slides
      title: Slides
      python_name: napari_cervix.gui.plugin.dock_widgets:WorklistDockWidget
    - id: napari-cervix.ink
      title: Ink
      python_name: napari_cervix.gui.plugin.dock_widgets:InkDockWidget
    - id: napari-cervix.annotate
      title: Annotate
      python_name: napari_cervix.gui.plugin.dock_widgets:AnnotateDockWidget
    - id: napari-cervix.cells
      title: Cells
      python_name: napari_cervix.gui.plugin.dock_widgets:CellsDockWidget
    - id: napari-cervix.patches
      title: Patches
      python_name: napari_cervix.gui.plugin.dock_widgets:PatchesDockWidget
    - id: napari-cervix.train
      title: Train
      python_name: napari_cervix.gui.plugin.dock_widgets:TrainDockWidget
    - id: napari-cervix.screen
      title: Screen
      python_name: napari_cervix.gui.plugin.dock_widgets:ScreenDockWidget
    - id: napari-cervix.gallery
      title: Gallery
      python_name: napari_cervix.gui.plugin.dock_widgets:GalleryDockWidget
  readers:
    - command: napari-cervix.read
      filename_patterns:
        ["*.ndpi", "*.svs", "*.dcm", "*.mrxs", "*.scn", "*.vms", "*.vmu", "*.bif", "*.svslide", "*.czi", "*.avs",
         "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.tif", "*.tiff"]
  writers:
    - command: napari-cervix.write
      display_name: QuPath GeoJSON
      layer_types: ["image*", "labels*", "shapes*", "points*", "vectors*"]
      filename_extensions: [".geojson"]
  sample_data:
    - command: napari-cervix.sample
      key: synthetic
      display_name: Synthetic Pap slide
  widgets:
    - {command: napari-cervix.workbench, display_name: Workbench}
    - {command: napari-cervix.view, display_name: View}
    - {command: napari-cervix.slides, display_name: Slides}
    - {command: napari-cervix.ink, display_name: Ink}
    - {command: napari-cervix.annotate, display_name: Annotate}
    - {command: napari-cervix.cells, display_name: Cells}
    - {command: napari-cervix.patches, display_name: Patches}
    - {command: napari-cervix.train, display_name: Train}
    - {command: napari-cervix.screen, display_name: Screen}
    - {command: napari-cervix.gallery, display_name: Gallery}
