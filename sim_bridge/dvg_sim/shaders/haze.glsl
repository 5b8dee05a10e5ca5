uniform float haze_per_m;

float haze_along(vec3 ray) { return 0.8 * (1.0 - exp(-length(ray) * haze_per_m)); }
