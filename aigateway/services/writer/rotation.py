"""Encrypting the stored keys anew, so that a former secret can go."""

from dataclasses import dataclass

from aigateway import vault
from aigateway.models import AiConnection
from aigateway.services.writer import rows


@dataclass(frozen=True)
class Rotation:
    rotated: list[AiConnection]
    unreadable: list[AiConnection]


def rotate_keys() -> Rotation:
    """Encrypt every stored key with the current secret. An unreadable one is left as it is."""
    rotation = Rotation([], [])
    with rows.writing():
        for connection in rows.stored(AiConnection).exclude(encrypted_key=""):
            key = vault.decrypt(connection.encrypted_key)
            if key is None:
                rotation.unreadable.append(connection)
            else:
                connection.encrypted_key = vault.encrypt(key)
                rotation.rotated.append(rows.save(connection))
    return rotation
