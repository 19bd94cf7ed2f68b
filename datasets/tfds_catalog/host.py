"""What a builder in the child asks of the user's process: its files, and to show its progress."""

from pathlib import Path
from typing import Any

from ..download import DownloadManager
from ..progress import progress


class Host:
    def __init__(self, manager: DownloadManager) -> None:
        self._manager = manager
        self._bar: Any = None

    def call_manager(self, method: str, *arguments: Any) -> Any:
        return getattr(self._manager, method)(*arguments)

    def manager_property(self, name: str) -> Any:
        return getattr(self._manager, name)

    def kaggle_folder(self, name: str) -> Path:
        try:
            return self._manager.manual_dir
        except FileNotFoundError as error:
            error.add_note(f"They are the unpacked files of {name} on Kaggle.")
            raise

    def open_bar(self, description: str, total: int | None) -> None:
        self.close()
        self._bar = progress(description, total=total, unit="examples")

    def advance(self, count: int) -> None:
        self._bar.update(count)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
