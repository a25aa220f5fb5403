"""Tells from its name that a setting, a column or a file holds a secret.

These lists know English and what packages call things. They decide what stays hidden whoever asks,
and are not what keeps other text from the provider: see `columns` and `file_kinds`.
"""

import re

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These count inside a longer word too, as in PGPASSWORD and authtoken.
TELLING = re.compile(
    r"pass(word|wd|phrase|code)|secret(?!ar)|token(?!i[sz])|credential"
    r"|(api|access|private|session|signing|auth)key"
)
SECRET_WORDS = frozenset(
    {"key", "pass", "pw", "pwd", "salt", "hash", "digest", "signature", "otp", "totp", "jwt"}
    | {"nonce", "dsn", "webhook", "authorization", "encrypted", "cvv", "cvc"}
)
# PASSWORD_HASHERS and SSH_KEY_FILE tell of a secret, but are none. Nor is the shell's PWD.
ABOUT_A_SECRET = re.compile(
    r"^(pwd$|max_)|(^|[_-])(validator|hasher|prefix|function|file|path|dir|class|model|backend|serializer"
    r"|field|claim|name|type|algorithm|timeout|length|template|view|form|env)(e?s)?$",
    re.IGNORECASE,
)


def words_of(name: str) -> set[str]:
    """In lower case, and each also without the s of a plural."""
    words = {word.lower() for word in WORD.findall(name)}
    return words | {word.removesuffix("s") for word in words}


def mentions_secret(name: str) -> bool:
    return bool(TELLING.search(name.lower())) or not SECRET_WORDS.isdisjoint(words_of(name))


def holds_secret(name: str, inside_one: bool = False) -> bool:
    return (inside_one or mentions_secret(name)) and not ABOUT_A_SECRET.search(name)
