"""Code for the Blender worker process. It imports only numpy and Blender's own modules."""
