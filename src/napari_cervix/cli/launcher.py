"""The ``launcher`` command."""

import plistlib
import re
import shlex
import sys
from pathlib import Path

from napari_cervix.io.atomic import write_atomically

APPLICATION_NAME = "napari-cervix"


def run_launcher_command() -> None:
    """Add napari-cervix to the desktop's menu, so that daily use needs no terminal. Delete the file to remove it."""
    builders = {"win32": _build_windows_files, "darwin": _build_macos_files}
    contents_by_path = builders.get(sys.platform, _build_freedesktop_files)()
    for path, content in contents_by_path.items():
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(content, encoding="utf-8")
            temporary_path.chmod(0o755)
    print(f"Launcher: {next(iter(contents_by_path))}")


def _build_freedesktop_files() -> dict[Path, str]:
    import platformdirs

    # The Desktop Entry specification escapes an argument once for its quotes, and again as a string value.
    interpreter = re.sub(r'(["`$\\])', r"\\\1", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    entry = {
        "Type": "Application",
        "Name": APPLICATION_NAME,
        "Comment": "View and screen Pap slides",
        "Icon": "applications-science",
        "Exec": f'"{interpreter}" -m napari_cervix view %f',
        "Terminal": "false",
        "Categories": "Science;",
    }
    lines = "".join(f"{key}={value}\n" for key, value in entry.items())
    entry_path = platformdirs.user_data_path() / "applications" / f"{APPLICATION_NAME}.desktop"
    return {entry_path: f"[Desktop Entry]\n{lines}"}


def _build_macos_files() -> dict[Path, str]:
    contents_directory = Path.home() / "Applications" / f"{APPLICATION_NAME}.app" / "Contents"
    script = f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m napari_cervix view\n"
    properties = {
        "CFBundleExecutable": APPLICATION_NAME,
        "CFBundleName": APPLICATION_NAME,
        "CFBundlePackageType": "APPL",
    }
    return {
        contents_directory / "MacOS" / APPLICATION_NAME: script,
        contents_directory / "Info.plist": plistlib.dumps(properties).decode(),
    }


def _build_windows_files() -> dict[Path, str]:
    import platformdirs

    menu_directory = platformdirs.user_data_path(roaming=True) / "Microsoft" / "Windows" / "Start Menu" / "Programs"
    interpreter = str(Path(sys.executable).with_name("pythonw.exe")).replace("%", "%%")
    script = f'@chcp 65001 > nul\n@start "" "{interpreter}" -m napari_cervix view\n'
    return {menu_directory / f"{APPLICATION_NAME}.cmd": script}
