// One triangle that covers the picture, just inside the far plane.
out vec2 clip;

void main() {
    clip = vec2(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1);
    gl_Position = vec4(clip, 0.9999998, 1);
}
