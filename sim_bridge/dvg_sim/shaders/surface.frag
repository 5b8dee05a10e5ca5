uniform sampler2DArray textures;
uniform sampler2DShadow shadows;
uniform vec3 eye;

in vec3 albedo, shade, lit, texture_at, shadow_at, ray;
in float haze;
out vec4 pixel;

void main() {
#ifndef DEPTH
    vec3 light = mix(shade, lit, texture(shadows, vec3(shadow_at.xy, min(shadow_at.z, 1.0))));
#ifdef WATER
    float ripple = texture(clouds, (ray.xy + eye.xy) * vec2(0.05, 0.02)).r - 0.5;
    vec3 mirrored = normalize(ray) * vec3(1, 1, -1);
    mirrored.z = abs(mirrored.z + 0.3 * ripple);
    // Low reflections meet the banks before they meet the sky.
    vec3 seen = mix(albedo * 1.6 + 0.2 * horizon, sky_colour(mirrored), smoothstep(0.02, 0.3, mirrored.z) * 0.6 + 0.4);
    float grazing = 1.0 - mirrored.z;
    vec3 colour = mix(albedo, seen, 0.15 + 0.75 * grazing * grazing) * (0.45 + 0.5 * light);
#else
    vec4 detail = texture(textures, texture_at);
    vec3 colour = 2.0 * detail.rgb * mix(vec3(1), albedo, detail.a) * light;
#endif
#ifdef IMPORTED
    float hidden = haze_along(ray);  // one triangle may reach to the horizon
#else
    float hidden = haze;
#endif
    pixel = vec4(mix(colour, mix(horizon, zenith, 0.2), hidden), 1);
#endif
}
