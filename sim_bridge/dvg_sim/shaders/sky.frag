uniform mat3 ray_from_clip;
in vec2 clip;
out vec4 pixel;

void main() { pixel = vec4(sky_colour(normalize(ray_from_clip * vec3(clip, 1))), 1); }
