#!/usr/bin/env bash
# Build the ROS packages into install/ with .venv's Python.
set -euo pipefail

python=$PWD/.venv/bin/python
ask() { "$python" -c "import numpy, sysconfig; print($1)"; }
site=$(ask 'sysconfig.get_path("purelib")')

if [[ -z ${ROS_DISTRO:-} ]]; then
    export AMENT_PREFIX_PATH=$PWD/.venv CMAKE_PREFIX_PATH=$PWD/.venv
    # The wheels name the header folders of the machine that built them.
    { grep -rlZ --include='*.cmake' '/opt/python/cp3[^/]*/include' .venv/share || true; } | xargs -0r sed -i \
        -e "s|/opt/python/cp3[^/]*/include/python3\.[0-9]*|$(ask 'sysconfig.get_path("include")')|" \
        -e "s|/opt/python/cp3[^;\"]*/numpy/_core/include|$(ask 'numpy.get_include()')|"
fi

is_installed() {
    local prefix prefixes
    IFS=: read -ra prefixes <<<"${AMENT_PREFIX_PATH:-}"
    for prefix in "${prefixes[@]}"; do
        [[ $prefix != "$PWD/install" && -f $prefix/share/$1/package.xml ]] && return
    done
    return 1
}

paths=(src)
for stand_in in stand_ins/*/; do
    is_installed "$(basename "$stand_in")" || paths+=("$stand_in")
done

echo "Building the ROS packages (about two minutes the first time)"
PATH=$PWD/.venv/bin:$PATH "$python" -m colcon --log-level error build \
    --base-paths "${paths[@]}" --merge-install --symlink-install \
    --event-handlers desktop_notification- status- \
    --cmake-args -Wno-dev --no-warn-unused-cli "-DPython3_EXECUTABLE=$python"

if [[ -z ${ROS_DISTRO:-} ]]; then
    # The wheels put .venv/lib on the library path, so with these .venv's Python needs nothing sourced.
    printf '%s\n' "$PWD/src/busser_ros" "$PWD/install${site#"$PWD/.venv"}" >"$site/busser_workspace.pth"
    ln -sfr install/lib/*.so .venv/lib/
fi
