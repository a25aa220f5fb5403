"""Writes wait in the machine's temporary folder, which other users share."""

import pytest

from aigateway.ledger import folders


def test_a_link_in_place_of_the_folder_is_never_followed(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "settings.py").touch()
    (tmp_path / "waiting").symlink_to(tmp_path / "shop")
    folder = folders.Folder(tmp_path / "waiting")

    assert folder.files() == []
    with pytest.raises(PermissionError):
        folder.write("1-a", "A prompt")


def test_another_users_folder_is_neither_read_nor_written(tmp_path, monkeypatch):
    folder = folders.Folder(tmp_path / "waiting")
    folder.write("1-a", "Theirs")
    monkeypatch.setattr("os.geteuid", lambda: folder.path.stat().st_uid + 1)

    assert folder.files() == []
    with pytest.raises(PermissionError):
        folder.write("2-b", "A prompt")
