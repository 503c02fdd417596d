"""ROS 2 bags as folders: a metadata.yaml, and the files into which the recording was split."""

import re
from pathlib import Path, PureWindowsPath

import yaml

from ...storage.text import decode_text
from ..listing import has_depth_images
from ..names import in_order
from ..pixels import FrameError

_METADATA, _KEY = "metadata.yaml", "rosbag2_bagfile_information"
_LARGEST_METADATA = 16 << 20


def _metadata(folder: Path, most: int) -> str:
    try:
        with (folder / _METADATA).open("rb") as file:
            return decode_text(file.read(most))
    except (OSError, UnicodeError):
        return ""


def _numbered_parts(folder: Path) -> list[str]:
    """The recorder's files. It writes no metadata if it is killed."""
    part = re.compile(rf"{re.escape(folder.resolve().name)}_\d+\.(db3|mcap)(\.zstd)?")
    return in_order([path.name for path in folder.glob("*_[0-9]*.*") if part.fullmatch(path.name)])


def is_bag_folder(path: Path) -> bool:
    """Once frames have been extracted into a bag's folder, it is a folder of frames."""
    is_bag = path.is_dir() and (_KEY in _metadata(path, 4096) or bool(_numbered_parts(path)))
    return is_bag and not has_depth_images(path)


def bag_files(path: Path) -> list[Path]:
    """A bag folder's files in the order of recording, or else the one file that `path` is."""
    if not path.is_dir():
        return [path]
    if _KEY not in (text := _metadata(path, _LARGEST_METADATA)):
        return [path / name for name in _numbered_parts(path)]
    listed = yaml.load(text, yaml.BaseLoader)[_KEY]["relative_file_paths"]
    # Early versions put the folder's name first. PureWindowsPath splits at either slash.
    files = [path / PureWindowsPath(name).name for name in listed]
    for file in files:
        if not file.is_file():
            raise FrameError(
                f"{path}: {_METADATA} lists {file.name}, which is missing. Copy the whole folder, "
                "or give one of its files."
            )
    return files
