"""A Python with bpy, or Blender itself, runs `worker.py -- FOLDER... SOCKET`. The folders hold dvg's packages."""

import sys

if __name__ == "__main__":
    *folders, number = sys.argv[sys.argv.index("--") + 1 :]
    sys.path += folders  # last, so that this Python's own numpy wins over the caller's

    import bpy

    from dvg_geometry.worker import serve

    bpy.utils.expose_bundled_modules()  # OpenImageIO
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    serve("dvg_sim.blender", int(number))
