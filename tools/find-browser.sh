#!/bin/sh
# Usage: sh tools/find-browser.sh chromium|firefox
# Uses the browser on PATH, as the tests do, and otherwise installs one.
set -eu

# Usage: from_debian WHAT_WENT_WRONG PACKAGE...
from_debian() {
    problem=$1
    shift
    if [ "$(id -u)" -ne 0 ]; then
        echo "$problem Install $* with your package manager, and try again." >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

if [ "$1" = firefox ]; then
    if ! command -v firefox >/dev/null || ! command -v geckodriver >/dev/null; then
        command -v micromamba >/dev/null || exit 0 # Selenium will download both for itself
        venv=$(cd "$(dirname "$0")/../.venv" && pwd)
        micromamba create --quiet --yes --prefix "$venv/firefox" -c conda-forge firefox geckodriver
        ln -sf "$venv/firefox/bin/FirefoxApp/firefox" "$venv/firefox/bin/geckodriver" "$venv/bin/"
    fi
    firefox --version >/dev/null || from_debian "Firefox does not start." libgtk-3-0 libasound2
    exit 0
fi

command -v chromium >/dev/null && exit 0
PLAYWRIGHT_DOWNLOAD_CONNECTION_TIMEOUT=10000 playwright install chromium && exit 0
from_debian "Could not download Chromium." chromium fonts-dejavu-core
