#!/bin/sh
# Installs the system libraries that Blender and the renderer load, or names the one command that needs root.
set -eu

# `browser` adds what only some tests need. They skip without it, so nothing here is an error.
if [ "${1:-}" = browser ]; then
    if ! { command -v chromium && command -v ip; } >/dev/null && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium iproute2; } >/dev/null || true
    fi
    exit 0
fi

packages="python3-venv libegl1 libgl1 libgl1-mesa-dri libglib2.0-0 libsm6 libx11-6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1"
libraries="libEGL.so.1 libGL.so.1 libglib-2.0.so.0 libSM.so.6 libX11.so.6 libXfixes.so.3 libXi.so.6 libxkbcommon.so.0 libXrender.so.1 libXxf86vm.so.1"

missing=""
(cd / && python3 -c "import ensurepip") 2>/dev/null || missing=" python3-venv"
known=$(PATH="$PATH:/sbin:/usr/sbin" ldconfig -p)
for library in $libraries; do
    case "$known" in *"$library "*) ;; *) missing="$missing $library" ;; esac
done
[ -z "$missing" ] && exit 0

if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
else
    echo "dvg: this machine lacks$missing; on Debian or Ubuntu, run: sudo apt-get install $packages" >&2
    exit 1
fi
