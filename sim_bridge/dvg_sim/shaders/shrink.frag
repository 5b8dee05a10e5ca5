uniform sampler2D picture;
in vec2 clip;
out vec4 pixel;

void main() { pixel = texture(picture, 0.5 * clip + 0.5); }
