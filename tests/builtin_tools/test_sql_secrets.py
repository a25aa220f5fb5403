"""No route leads from SQL to a secret. The `agent` fixture checks all that the provider is sent."""

import pytest
from django.contrib.auth import get_user_model
from django.core import checks
from django.db import connection

from tests.builtin_tools.fixtures import PLANTED, refused
from tests.builtin_tools.planting import execute, for_this_database
from tests.shop.models import Product

pytestmark = pytest.mark.usefixtures("planted", "personal_data_allowed")

HIDDEN_COLUMNS = """
    SELECT password FROM auth_user
    SELECT u.PassWord FROM AUTH_USER u
    SELECT x FROM (SELECT password AS x FROM auth_user) s
    SELECT password FROM (SELECT * FROM auth_user) s
    SELECT (SELECT max(password) FROM auth_user)
    SELECT password AS password FROM auth_user
    WITH u AS (SELECT * FROM auth_user) SELECT password, 1 AS password FROM u
    WITH auth_user AS (SELECT password AS id FROM auth_user) SELECT id FROM auth_user
    WITH a AS (SELECT password AS p FROM auth_user), auth_user AS (SELECT 1) SELECT * FROM a
    SELECT * FROM (WITH django_session AS (SELECT 1) SELECT 1) a, django_session
    WITH u(a, b, c, d, e, f, g, h, i, j, k) AS (SELECT * FROM auth_user) SELECT b FROM u
    SELECT name FROM shop_product UNION SELECT password FROM auth_user
    SELECT id FROM auth_user WHERE password LIKE 'z%'
    SELECT id, 1 AS password FROM auth_user u WHERE u.password LIKE 'z%'
    SELECT id FROM auth_user ORDER BY password
    SELECT count(*) FROM auth_user GROUP BY substr(password, 1, 1)
    SELECT rank() OVER (ORDER BY password) FROM auth_user
    SELECT p.id FROM shop_product p JOIN auth_user u ON u.password > p.name
    SELECT id FROM auth_user JOIN (SELECT 'guess' AS password) g USING (password)
    SELECT u.password AS password FROM (shop_product p JOIN auth_user u ON 1 = 1)
    SELECT u.password AS password FROM (auth_user u JOIN shop_product p ON 1 = 1)
    SELECT CAST(password AS int) FROM auth_user
    SELECT mdp FROM vault_member
    SELECT shouted FROM vault_member
    SELECT reset_code FROM vault_member
    SELECT leftover FROM vault_member
    SELECT made_with_id FROM vault_visit
    SELECT encrypted_key FROM aigateway_aiconnection
    SELECT arguments FROM aigateway_aitoolcalllog
    SELECT arguments FROM aigateway_aiproposal
    SELECT reason FROM aigateway_aiproposal
    SELECT reason FROM aigateway_aibulkrun
    SELECT object_repr FROM django_admin_log
"""
HIDDEN_TABLES = [
    *("django_session", "aigateway_aitoken", "aigateway_aistoredprompt", "vault_accesstoken"),
    *("aigateway_aichatexchange", "vault_overview", "users_backup"),
]


def test_a_hidden_column_cannot_be_named_anywhere(agent):
    for query in for_this_database(HIDDEN_COLUMNS):
        assert not agent.sql(query)["success"], query
        refused(agent.sql(f"EXPLAIN {query}"))

    assert "Use only these: id, last_login" in refused(agent.sql("SELECT password FROM auth_user"))


def test_a_hidden_table_can_be_neither_read_nor_described_nor_listed(agent):
    listed = agent("describe_table")["output"].split()

    for table in HIDDEN_TABLES:
        assert "describe_table" in refused(agent.sql(f"SELECT count(*) FROM {table}"))
        assert "hidden" in refused(agent("describe_table", table=table))
        assert table not in listed
    assert {"auth_user", "shop_product", "shop_product_tags", "django_migrations"} <= {*listed}


def test_every_listed_table_shows_the_columns_that_are_described(agent):
    for table in agent.sql("SHOW TABLES")["output"].split():
        described = [row["column"] for row in agent("describe_table", table=table)["data"]]
        for row in agent.sql(f"SELECT * FROM {table} LIMIT 1")["data"]:
            assert list(row) == described

    member = agent.sql("SELECT * FROM vault_member")
    assert list(member["data"][0]) == ["id", "email", "note", "tokens_left"]
    assert "vault_member: Mdp" in member["note"]


def test_whole_rows_and_positions_hold_only_what_is_readable(agent):
    for query in for_this_database(
        """
        SELECT u.* FROM auth_user u
        SELECT * FROM (SELECT * FROM auth_user) s ORDER BY 2
        SELECT * FROM auth_user UNION ALL SELECT * FROM auth_user
        WITH u(a, b, c, d, e, f, g, h, i, j) AS (SELECT * FROM auth_user) SELECT * FROM u
        """,
        postgresql="""
        SELECT u FROM auth_user u
        SELECT * FROM (TABLE auth_user) t
        SELECT auth_user::text FROM public.auth_user
        SELECT u.row_to_json FROM auth_user u
        SELECT json_agg(u.*) FROM auth_user u
        SELECT * FROM auth_user AS u(a, b, c)
        SELECT x.* FROM auth_user u, LATERAL (SELECT u.*) x
        """,
    ):
        assert "boss" in str(agent.rows(query)), query


def test_a_natural_join_does_not_tell_a_right_guess_from_a_wrong_one(agent):
    get_user_model().objects.update(password="right")
    query = "SELECT count(*) FROM auth_user NATURAL JOIN (SELECT '{}' AS password) g"

    assert agent.rows(query.format("right")) == agent.rows(query.format("wrong")) == [(1,)]


def test_catalogues_files_and_sql_in_text_are_out_of_reach(agent, tmp_path):
    (file := tmp_path / "key").write_text(PLANTED)
    queries = for_this_database(
        f"""
        SELECT * FROM information_schema.columns
        SELECT * FROM other.shop_product
        SELECT * FROM other.public.shop_product
        SELECT 1 WHERE 1 IN (TABLE django_session)
        SELECT 1; SELECT password FROM auth_user
        SELECT name INTO copied FROM shop_product
        SELECT * FROM shop_product FOR UPDATE
        SELECT * FROM '{file}'
        SELECT {"(" * 400}1{")" * 400}
        SELECT 'unclosed
        EXPLAIN ANALYZE SELECT 1
        SET search_path = other
        CALL anything()
        """,
        sqlite=f"""
        SELECT * FROM sqlite_master
        SELECT * FROM sqlite_dbpage
        SELECT * FROM sqlite_stat4
        SELECT * FROM dbstat
        SELECT * FROM pragma_table_info('auth_user')
        SELECT 1 WHERE (1, 'guess') IN users_backup
        SELECT 1 WHERE (1, 'guess') IN 'users_backup'
        SELECT "password" AS password FROM auth_user
        SELECT readfile('{file}')
        SELECT load_extension('{file}')
        SELECT 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!' REGEXP '(a+)+$'
        ATTACH '{tmp_path}/other' AS other
        PRAGMA query_only = OFF
        VACUUM INTO '{tmp_path}/copy'
        """,
        postgresql=f"""
        SELECT * FROM pg_stats
        SELECT * FROM pg_catalog.pg_authid
        SELECT query FROM pg_stat_activity
        SELECT pg_read_file('{file}')
        SELECT "pg_read_file"('{file}')
        SELECT pg_catalog.pg_read_file('{file}')
        SELECT * FROM pg_read_file('{file}')
        SELECT * FROM shop_product, LATERAL pg_read_file('{file}')
        SELECT ('{file}'::text).pg_read_file
        SELECT t.pg_read_file FROM lower('{file}') t
        SELECT t.pg_read_file FROM unnest(ARRAY['{file}']) t
        SELECT g.pg_sleep FROM generate_series(0, 0) g
        SELECT query_to_xml('SELECT password FROM auth_user', true, true, '')
        SELECT * FROM ts_stat('SELECT password::tsvector FROM auth_user')
        SELECT set_config('transaction_read_only', 'off', false)
        SELECT current_setting('data_directory')
        SELECT nextval('shop_product_id_seq')
        SELECT 'django_session'::regclass
        SELECT NULL::auth_user
        SELECT U&"\\0070assword" FROM auth_user
        SELECT E'\\' , (SELECT password FROM auth_user) --'
        SELECT INTERVAL '1 day'', (SELECT password FROM auth_user), ''x'
        SELECT details ->> 'a'', (SELECT password FROM auth_user), ''x' FROM vault_visit
        WITH d AS (DELETE FROM auth_user RETURNING *) SELECT * FROM d
        COPY auth_user TO STDOUT
        """,
        mysql=f"""
        SELECT * FROM mysql.user
        SELECT * FROM mysql.column_stats
        SELECT info FROM information_schema.processlist
        SELECT load_file('{file}')
        SELECT `load_file`('{file}')
        SELECT 1 INTO OUTFILE '{tmp_path}/copy'
        SELECT @@datadir
        SELECT @x := 1
        SELECT sleep(1)
        SELECT get_lock('a', 1)
        SELECT * FROM auth_user FOR SYSTEM_TIME ALL
        SELECT 1 AS `a``, password AS ``b` FROM auth_user
        SHOW PROCESSLIST
        HANDLER auth_user OPEN
        """,
    )
    for query in queries:
        result = agent.sql(query)
        assert not result["success"], query
        refused(result)

    assert list(tmp_path.iterdir()) == [file]


def test_what_runs_is_what_was_checked(agent):
    for comment in ("/*! , password */", "/*M! , password */", "-- , password\n"):
        assert agent.rows(f"SELECT username {comment} FROM auth_user") == [("boss",)]

    backslash = "\\\\" if connection.vendor == "mysql" else "\\"
    assert agent.rows(f"SELECT 'a{backslash}', ', password FROM auth_user -- ''%s'") == [
        ("a\\", ", password FROM auth_user -- '%s")
    ]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Only it overloads functions.")
def test_a_function_of_the_shop_cannot_pass_for_an_allowed_one(agent):
    body = "RETURNS text AS 'SELECT max(password) FROM public.auth_user' LANGUAGE sql"
    execute(f"CREATE FUNCTION lower(int) {body}", f"CREATE FUNCTION peek(shop_product) {body}")
    try:
        refused(agent.sql("SELECT lower(1)"))
        refused(agent.sql("SELECT p.peek FROM shop_product p"))
    finally:
        execute("DROP FUNCTION lower(int), peek")


def test_a_known_secret_in_a_readable_column_is_masked_before_it_is_cut(agent, settings):
    settings.PAYMENT = {"API_KEY": f"{PLANTED}-for-payments"}
    Product.objects.update(description="x" * 985 + f" {PLANTED}-for-payments" + " y" * 50)

    [(text,)] = agent.rows("SELECT description FROM shop_product LIMIT 1")
    assert text.endswith("x [masked] y y y…")
    # PostgreSQL's error quotes the value.
    agent.sql("SELECT CAST(description AS int) FROM shop_product")


def test_a_shop_hides_more(agent, configure):
    configure(
        AGENT_HIDDEN_TABLES=["shop.Tag", " VAULT_VISIT "],
        AGENT_HIDDEN_COLUMNS=["vault_member.note", "shop.Product.cost"],
    )

    for query in ("* FROM shop_tag", "* FROM vault_visit", "note FROM vault_member"):
        assert "hidden" in refused(agent.sql(f"SELECT {query}"))
    assert "cost" not in agent.sql("SELECT * FROM shop_product")["data"][0]
    assert "aigateway.E110" not in [message.id for message in checks.run_checks(tags=["aigateway"])]

    configure(AGENT_HIDDEN_COLUMNS=["shop_product.cots"])
    assert "aigateway.E110" in [message.id for message in checks.run_checks(tags=["aigateway"])]
