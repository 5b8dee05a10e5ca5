// Light and haze are worked out here, per vertex: on a CPU rasteriser, pixels cost the most.
uniform mat4 clip_from_world;
uniform mat4 shadow_from_world;
uniform vec3 eye, sun, sunlight, skylight;
uniform float texture_scale, shadow_bias;
uniform mat3 grade;

in vec3 position, normal, texel, tint;
in vec4 colour, row_x, row_y, row_z;

out vec3 albedo, shade, lit, texture_at, shadow_at, ray;
out float haze;

vec3 to_world(vec4 local) { return vec3(dot(row_x, local), dot(row_y, local), dot(row_z, local)); }

void main() {
    vec3 world = to_world(vec4(position, 1));
    gl_Position = clip_from_world * vec4(world, 1);
#ifndef DEPTH
    vec3 facing = normalize(to_world(vec4(normal, 0)));
#ifdef IMPORTED
    facing = faceforward(facing, world - eye, facing);
#endif
    vec3 ambient = mix(0.3 * sunlight + 0.35 * skylight, skylight, 0.5 + 0.5 * facing.z) * (0.3 + 0.7 * colour.a);
    vec3 direct = sunlight * max(dot(facing, sun) * 0.9 + 0.1, 0.0) * (0.6 + 0.4 * colour.a);
    albedo = grade * (colour.rgb * tint);
    shade = sqrt(ambient);
    lit = sqrt((ambient + direct) / (0.85 + 0.2 * (ambient + direct)));
    texture_at = vec3(texel.xy * texture_scale, texel.z);
    shadow_at = (shadow_from_world * vec4(world + 0.18 * shadow_bias * facing + 0.25 * shadow_bias * sun, 1)).xyz * 0.5 + 0.5;
    ray = world - eye;
    haze = haze_along(ray);
#endif
}
