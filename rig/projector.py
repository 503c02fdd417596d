"""Pictures on a projector: full screen, and pixel for pixel."""

import os
from typing import Self

from ..core.arrays import Bytes
from ..core.errors import HandfarmError, choices, missing_extra

_SETTINGS = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",  # It would greet on standard output.
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS": "0",
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",  # Or Windows would scale the picture.
}


def _choose(sizes: list[tuple[int, int]], display: int | None, size: tuple[int, int] | None) -> int:
    numbers = range(len(sizes))
    fitting = [i for i in numbers if display in (None, i) and size in (None, sizes[i])]
    if not fitting:
        named = "display" if display is None else f"display {display}"
        wanted = f"{named} of {size[0]}x{size[1]}" if size else named
        present = choices([f"{i} ({w}x{h})" for i, (w, h) in enumerate(sizes)], "and")
        raise HandfarmError(
            f"there is no {wanted}, only {present}. Choose one with `display=`, and set it to the "
            "projector's own resolution, without scaling."
        )
    return fitting[-1]


class Projector:
    """A window that covers one display. Use it from the main thread.

    Displays count from 0. By default it is the last one, or the last of `size` (width, height).
    """

    def __init__(self, display: int | None = None, size: tuple[int, int] | None = None) -> None:
        for name, value in _SETTINGS.items():
            os.environ.setdefault(name, value)
        try:
            import pygame
        except ImportError as error:
            raise missing_extra("projector", "showing a pattern") from error
        self._pygame = pygame
        try:
            pygame.display.init()
            if pygame.display.get_driver() in ("offscreen", "dummy"):
                raise pygame.error("no screen was found")
            sizes = pygame.display.get_desktop_sizes()
            display = _choose(sizes, display, size)
            self.size = sizes[display]
            self._screen = pygame.display.set_mode(self.size, pygame.FULLSCREEN, display=display)
        except pygame.error as error:
            self.close()
            raise HandfarmError(
                f"cannot open a window ({error}). Run this on the desktop that the projector "
                "extends, with DISPLAY set on Linux."
            ) from error
        except HandfarmError:
            self.close()
            raise
        pygame.display.set_caption("handfarm")
        pygame.mouse.set_visible(False)

    def show(self, picture: Bytes) -> None:
        """Show (H, W, 3) BGR or (H, W) grey, which has the display's size."""
        colour = picture[..., None].repeat(3, axis=2) if picture.ndim == 2 else picture
        self._screen.blit(self._pygame.image.frombuffer(colour.tobytes(), self.size, "BGR"), (0, 0))
        self._pygame.display.flip()
        self.poll()

    def poll(self) -> None:
        """Keep the window alive. Escape, or closing it, raises `KeyboardInterrupt`."""
        pygame = self._pygame
        for event in pygame.event.get():
            if event.type == pygame.WINDOWEXPOSED:
                pygame.display.flip()
            elif event.type == pygame.QUIT or (
                event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            ):
                raise KeyboardInterrupt

    def close(self) -> None:
        self._pygame.display.quit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
