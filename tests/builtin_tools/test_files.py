"""The file tools. The `agent` fixture checks all that the provider is sent."""

import json
import os
import py_compile
import sqlite3
import sys
from contextlib import closing
from importlib import import_module
from urllib.parse import quote

import django
import pytest

from aigateway.tools.console import base
from tests.builtin_tools.fixtures import PLANTED, refused
from tests.conftest import API_KEY

# What these find unreadable is so even when data files are allowed.
pytestmark = pytest.mark.usefixtures("personal_data_allowed")


@pytest.fixture
def root(tmp_path, settings):
    settings.BASE_DIR = tmp_path / "project"
    write(settings.BASE_DIR, {"shop/views.py": "def home():\r\n    return 'Thé'\r\n"})
    return settings.BASE_DIR


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def assert_unreadable(agent, names):
    for name in map(str, names):
        refused(agent("read_file", path=name))
        refused(agent("grep_files", pattern=".", path=name))
    assert agent("grep_files", pattern=PLANTED[1:], ignore_case=True)["data"] == []


def test_code_is_listed_searched_and_read_page_by_page(agent, root):
    write(root, {"shop/tokens.py": "".join(f"line_{n} = {n}\n" for n in range(1, 301))})
    write(root, {"README.md": "Home of tea", ".env": "", "venv/pyvenv.cfg": "home = /usr"})

    assert agent("read_file", path=".")["output"] == "README.md\nshop/\nvenv/"
    for path in ("shop/views.py", " ./shop/../shop/views.py", str(root / "shop/views.py")):
        assert agent("read_file", path=path)["output"] == "1: def home():\n2:     return 'Thé'"
    assert "start_line 201" in agent("read_file", path="shop/tokens.py")["note"]
    assert agent("read_file", path="shop/tokens.py", start_line=300)["output"].endswith("= 300")
    assert agent("grep_files", pattern=r"\bhome") == {
        "success": True,
        "preview": "1 match",
        "data": [{"file": "shop/views.py", "line": 1, "text": "def home():"}],
    }
    found = agent("grep_files", pattern="home", ignore_case=True, glob="**/*.md")["data"]
    assert [row["file"] for row in found] == ["README.md"]
    many = agent("grep_files", pattern="line_", path="shop")
    assert (len(many["data"]), "more matches" in many["note"]) == (50, True)
    assert "no such file" in refused(agent("read_file", path="shop/gone.py"))


def test_nothing_outside_the_project_is_read(agent, root, tmp_path):
    write(tmp_path, {"outside/a.txt": PLANTED, "project-old/a.txt": PLANTED})
    write(root, {".hidden.txt": PLANTED})
    (root / "link.txt").symlink_to(tmp_path / "outside/a.txt")
    (root / "linked").symlink_to(tmp_path / "outside")
    (root / "inner.txt").symlink_to(root / ".hidden.txt")
    (root / "loop").symlink_to(root / "loop")
    (root / "again").symlink_to(root)

    names = ["../outside/a.txt", "../project-old/a.txt", tmp_path / "outside/a.txt", "link.txt"]
    assert_unreadable(agent, [*names, "linked/a.txt", "linked", "inner.txt", "loop", "a" * 900])


def test_e_mails_that_are_kept_as_files_are_not_read(agent, root, settings):
    write(root, {"outbox/reset.txt": PLANTED})
    if django.VERSION >= (6, 1):
        settings.MAILERS = {"default": {"OPTIONS": {"file_path": root / "outbox"}}}
    else:
        settings.EMAIL_FILE_PATH = root / "outbox"

    assert_unreadable(agent, ["outbox/reset.txt"])


def test_a_project_that_is_reached_through_a_link_is_read(agent, root, settings, tmp_path):
    settings.BASE_DIR = str(tmp_path / "current")
    (tmp_path / "current").symlink_to(root)

    assert agent("grep_files", pattern="home")["data"][0]["file"] == "shop/views.py"


def test_dotfiles_settings_databases_dumps_and_keys_are_unreadable(agent, root, configure):
    configure(AGENT_HIDDEN_FILES=["shop/Pricing.py", "legal/", "*.conf"])
    names = """
        .env .git/config.txt shop/.notes/a.md prod.env env.txt shop/settings.py shop/settings.py.bak
        shop/settings/base.py local_settings.py SETTINGS.PY db.sqlite3 db.sqlite3-wal
        db.sqlite3-journal shop.db dump.sql shop.sql.gz db_dump.json backups/a.txt server.key
        server.pem id_rsa db-aigateway-journal/1.json db-aigateway-postponed/1.json
        var/secret-key shop/secrets.py secrets/a.txt credentials.json api_key.txt passwords.txt
        shop/pricing.py legal/terms.md deploy/nginx.conf
    """.split()  # noqa: SIM905
    disguised = {
        "shop/live.py": f"SECRET_KEY = get()\nOTHER = '{PLANTED}'",
        "a.txt": "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{PLANTED}",
        "b.json": json.dumps([{"model": "auth.user", "pk": 1, "fields": {"x": PLANTED}}], indent=4),
        "c.yaml": f"- model: sessions.session\n  pk: {PLANTED}",
        "indented.yaml": f"-   model: sessions.session\n    pk: {PLANTED}",
        "sql.log": f"DEBUG (0.001) UPDATE django_session SET x = 1; args=('{PLANTED}',); alias=a",
        "shop/stages.py": f"class Live:\n    DATABASES: dict = connect('{PLANTED}')",
        "d.txt": f"INSERT INTO auth_user VALUES ('{PLANTED}');",
        "e.csv": f"id,password\n1,{PLANTED}",
    }
    write(root, {**dict.fromkeys(names, f"x = '{PLANTED}'"), **disguised})
    with closing(sqlite3.connect(root / "f.txt")) as database:
        database.execute(f"CREATE TABLE {PLANTED} (a)")
    compiled = py_compile.compile(root / "shop/live.py")

    assert_unreadable(agent, [*names, *disguised, "f.txt", compiled])


@pytest.mark.parametrize("module", ["scratch_site.envs.live", "scratch_site.settings"])
def test_settings_are_unreadable_under_any_name(agent, root, monkeypatch, module):
    hidden = {
        module.replace(".", "/") + ".py": "from scratch_site.common import *",
        "scratch_site/common.py": f"from .bank import IBAN\nWORD = '{PLANTED}'",
        "scratch_site/bank.py": f"IBAN = '{PLANTED}'",
    }
    if "envs" in module:
        hidden["scratch_site/envs/staging.py"] = f"WORD = '{PLANTED}'"
    write(root, {**hidden, "scratch_site/urls.py": "urlpatterns = []"})
    monkeypatch.syspath_prepend(root)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", module)
    import_module(module)
    try:
        assert_unreadable(agent, hidden)
        assert agent("read_file", path="scratch_site/urls.py")["success"]
    finally:
        for name in [name for name in sys.modules if name.startswith("scratch_site")]:
            del sys.modules[name]


def test_known_secrets_are_masked_even_where_a_line_is_cut(agent, root, settings, monkeypatch):
    settings.SECRET_KEY_FALLBACKS = [f"{PLANTED}-former"]
    settings.SHIPPING = {"API_KEYS": {"post": f'{PLANTED}/"post"'}, "PASSWORD": PLANTED}
    settings.BROKER_URL = f"redis://:{PLANTED}%40broker@127.0.0.1/0"
    monkeypatch.setenv("PGPASSWORD", f"{PLANTED}-database")
    monkeypatch.setenv("SIGNING_KEY", f"{PLANTED}-first-line\n{PLANTED}-second-line")
    known = [settings.SECRET_KEY, API_KEY, PLANTED, quote(f'{PLANTED}/"post"', safe="")]
    known += [
        PLANTED + end for end in ("-former", '/"post"', "@broker", "-database", "-second-line")
    ]
    write(root, {"notes.md": "\n".join([*known, "." * 990 + f"{PLANTED}-database" + "." * 50])})

    *lines, long = agent("read_file", path="notes.md")["output"].split("\n")

    assert lines == [f"{n}: [masked]" for n in range(1, len(known) + 1)]
    assert long.endswith("…")


def test_what_only_looks_like_a_secret_is_masked_and_code_is_not(agent, root):
    code = (
        "token = get_token(request)\nsorted(teas, key='selling_price')\nPASSWORD_FIELD = 'password'"
    )
    write(root, {"shop/pay.py": f"STRIPE_SECRET = '{PLANTED}'\n{code}"})
    write(
        root,
        {
            "compose.yaml": f"env:\n  DB_PASSWORD: {PLANTED}\n  url: mysql://me:{PLANTED}@db/shop",
            "site.log": f"pbkdf2_sha256$600000${PLANTED}${'a' * 40}\nsessionid={PLANTED * 3}",
        },
    )

    assert len(agent("grep_files", pattern=r"\[masked\]")["data"]) == 5
    assert "masked" not in agent("read_file", path="shop/pay.py", start_line=2)["output"]


def test_a_search_does_not_tell_a_right_guess_from_a_wrong_one(agent, root, settings):
    write(root, {"notes.md": f"is {settings.SECRET_KEY}"})

    for pattern in (f"is {settings.SECRET_KEY[0]}", "is x", f"is .{{{len(settings.SECRET_KEY)}}}"):
        assert agent("grep_files", pattern=pattern, path="notes.md")["data"] == []


def test_no_file_and_no_pattern_can_hang_it(agent, root, monkeypatch):
    monkeypatch.setattr(base, "TIME_LIMIT", 0.5)
    os.mkfifo(root / "pipe.txt")
    with (root / "huge.txt").open("wb") as file:
        file.truncate(10 * 1024**3)
    write(root, {"long.txt": "a" * 5000 + "!"})

    assert "regular file" in refused(agent("read_file", path="pipe.txt"))
    assert "over 2 MB" in refused(agent("read_file", path="huge.txt"))
    assert agent("grep_files", pattern="home")["preview"] == "1 match"
    assert "out of time" in refused(agent("grep_files", pattern="(a|aa)+$"))
    for pattern in ("((a{999}){999}){999}", "(" * 40 + "a" + ")+" * 40, "(?R)", "(", "(?x)a{1#\n}"):
        assert agent("grep_files", pattern=pattern)["status"] == "invalid_arguments"
