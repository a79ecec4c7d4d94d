"""From files and objects to `Graphs`. A dataset's config names its reader."""
