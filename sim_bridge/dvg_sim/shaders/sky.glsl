uniform sampler2D clouds;
uniform vec3 zenith, horizon;
uniform float cloud_cover;

vec3 sky_colour(vec3 direction) {
    float up = max(direction.z, 0.0);
    float thickness = texture(clouds, direction.xy / (up + 0.14) * 0.085).r + cloud_cover - 1.0;
    vec3 cloud = vec3(1.0, 0.99, 0.97) - vec3(1.0, 0.9, 0.7) * clamp(thickness - 0.12, 0.0, 0.25);
    float cover = smoothstep(0.0, 0.16, thickness) * min(8.0 * up, 0.92);
    return mix(mix(horizon, zenith, 1.5 * up / (up + 0.5)), cloud, cover);
}
