"""Files: images in, labels, tables and reports out. A module a format; the command's own layer."""
