"""Ordinary queries work, within limits, and changes wait for the operator."""

# One query to a line.
# ruff: noqa: E501

import pytest
from django.contrib.auth import get_user_model
from django.db import connection

from aigateway.agent import shop
from aigateway.models import AiUsageLog
from aigateway.tools import ToolError
from aigateway.tools.console import base
from aigateway.tools.console.sql.connections import connect
from tests.builtin_tools.fixtures import Person, refused, script_calls
from tests.builtin_tools.planting import for_this_database
from tests.shop.models import Product

pytestmark = pytest.mark.usefixtures("planted", "personal_data_allowed")

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) "


def test_analytical_queries_give_what_the_database_itself_gives(agent):
    queries = for_this_database(
        """
        select count(*) from auth_user;
        SELECT kind, count(*), sum(stock) FROM shop_product GROUP BY kind HAVING count(*) > 0 ORDER BY 1
        SELECT u.username, count(p.id) FROM auth_user u LEFT JOIN shop_product p ON p.author_id = u.id GROUP BY u.id
        SELECT auth_user.id, auth_user.email FROM auth_user GROUP BY 1
        SELECT p.id, u.id FROM shop_product p JOIN auth_user u ON u.id = p.author_id ORDER BY p.id
        SELECT count(*) FROM (auth_user u JOIN shop_product p ON p.author_id = u.id)
        SELECT name, rank() OVER (PARTITION BY kind ORDER BY price DESC) FROM shop_product ORDER BY name
        SELECT sum(stock) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM shop_product ORDER BY id
        WITH g AS (SELECT * FROM shop_product WHERE kind = 'green'), h AS (SELECT name FROM g) SELECT h.name FROM h ORDER BY 1
        WITH c AS (SELECT DISTINCT kind FROM shop_product) SELECT count(*) FROM c
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT sum(i) FROM n
        SELECT name FROM shop_product WHERE price > (SELECT avg(price) FROM shop_product)
        SELECT username FROM auth_user u WHERE EXISTS (SELECT 1 FROM shop_product WHERE author_id = u.id)
        SELECT CASE WHEN stock = 0 THEN 'out' ELSE 'in' END AS state FROM shop_product ORDER BY name DESC LIMIT 2 OFFSET 1
        SELECT name FROM shop_product WHERE name LIKE '%a%' AND kind NOT IN ('black') AND launch IS NOT NULL AND stock BETWEEN 1 AND 9
        SELECT name FROM shop_product UNION SELECT username FROM auth_user ORDER BY 1
        SELECT count(DISTINCT kind), round(avg(stock)), coalesce(max(harvested), NULL), 7 % 4 FROM shop_product
        SELECT upper(trim(name)), substr(name, 1, 2), length(name), 'thé' FROM shop_product ORDER BY 1
        SELECT status, sum(input_tokens) FROM aigateway_aiusagelog WHERE status = 'failed' GROUP BY 1
        """,
        sqlite="""
        SELECT strftime('%Y-%m', launch), date(launch, '+1 day'), iif(stock, 1, 2) FROM shop_product
        SELECT group_concat(name, ', ') FROM shop_product WHERE launch < datetime('now', '-30 days')
        SELECT details ->> '$.page', json_extract(details, '$.page') FROM vault_visit
        SELECT name || '!', CAST(price AS INTEGER) FROM shop_product ORDER BY name COLLATE NOCASE
        """,
        postgresql="""
        SELECT to_char(date_trunc('month', launch), 'YYYY-MM'), launch::date FROM shop_product
        SELECT extract(year FROM launch) FROM shop_product WHERE launch < now() - interval '30 days'
        SELECT count(*) FILTER (WHERE on_sale), string_agg(name, ',' ORDER BY id) FROM shop_product
        SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY price) FROM shop_product
        SELECT DISTINCT ON (kind) name FROM shop_product WHERE name ~* 'A' ORDER BY kind, price
        SELECT details ->> 'page' AS "Page (€)" FROM vault_visit
        SELECT d::date FROM generate_series('2024-01-01'::date, '2024-01-03', '1 day') d
        SELECT n FROM generate_series(1, 9) AS g(n) FETCH FIRST 2 ROWS ONLY
        (SELECT 1) UNION (SELECT 2 LIMIT 1) ORDER BY 1
        """,
        mysql="""
        SELECT date_format(launch, '%Y-%m %i'), year(launch), if(stock, 1, 2) FROM shop_product
        SELECT timestampdiff(DAY, launch, launch + INTERVAL 2 DAY) FROM shop_product
        SELECT count(*) FROM shop_product WHERE launch < date_sub(now(), INTERVAL 30 DAY)
        SELECT group_concat(name ORDER BY id SEPARATOR ', ') FROM `shop_product`
        SELECT name FROM shop_product WHERE name REGEXP '^[AG]' ORDER BY 1 LIMIT 1, 1
        SELECT json_value(details, '$.page'), CAST(id AS SIGNED), CAST(id AS CHAR) FROM vault_visit
        SELECT kind, sum(price) FROM shop_product GROUP BY kind WITH ROLLUP
        """,
    )
    for query in queries:
        with connection.cursor() as cursor:
            cursor.execute(query)
            expected = [list(map(str, row)) for row in cursor.fetchall()]

        assert [list(map(str, row)) for row in agent.rows(query)] == expected, query


def test_a_table_is_described_with_its_keys_and_a_query_with_its_plan(agent):
    described = agent("describe_table", table=' "Shop_Product" ')

    about = {row["column"]: row["about"] for row in described["data"]}
    assert (about["author_id"], about["kind"]) == ("refers to auth_user.id", "one of black, green")
    assert {"primary_key (id)", "unique (name)"} <= {*described["indexes"]}
    for words in ("DESCRIBE", "desc", "SHOW COLUMNS FROM", "show index from"):
        assert agent.sql(f"{words} shop_product;") == described
    assert agent("describe_table", table="auth_user")["note"] == "Hidden in auth_user: password."
    assert "Did you mean shop_product" in refused(agent("describe_table", table="shop_products"))
    assert "shop_product" in str(agent.rows("EXPLAIN SELECT * FROM shop_product"))


def test_the_usual_forms_of_show_work_on_any_database(agent):
    for like, tables in [("'SHOP\\_p%t'", "shop_product"), ('"shop_ta_";', "shop_tag")]:
        assert agent.sql(f"show  full tables\nlike {like}")["output"] == tables
    assert "output" not in agent.sql("SHOW TABLES LIKE '%session%'")
    for form in (
        "SHOW FULL FIELDS IN `shop_tag`",
        "EXPLAIN shop_tag",
        "PRAGMA table_info(shop_tag)",
    ):
        assert agent.sql(form) == agent("describe_table", table="shop_tag")
    columns = agent.sql("SHOW COLUMNS FROM shop_product LIKE '%st%'")["data"]
    assert {row["column"] for row in columns} == {"cost", "stock", "harvested"}

    created = agent.sql("SHOW CREATE TABLE shop_product")["output"]
    assert "REFERENCES auth_user (id)" in created
    assert "primary key (id)" in created
    assert "leftover" not in agent.sql("SHOW CREATE TABLE vault_member")["output"]
    assert "hidden" in refused(agent.sql("SHOW CREATE TABLE django_session"))
    assert "Other schemas" in refused(agent.sql("SHOW TABLES FROM other"))
    assert "SHOW CREATE TABLE" in refused(agent.sql("SHOW VARIABLES"))


def test_a_mistake_is_explained(agent):
    assert "nme" in refused(agent.sql("SELECT nme FROM shop_product"))
    assert "near" in refused(agent.sql("SELECT name FROM WHERE"))
    assert "coalesce" in refused(agent.sql("SELECT nvl(name, '') FROM shop_product"))


def test_rows_size_and_time_are_limited(agent, monkeypatch):
    for limit in ("", " LIMIT 400"):
        many = agent.sql(f"{COUNTING} SELECT i FROM n{limit}")
        assert (len(many["data"]), "more than 100 rows" in many["note"]) == (100, True)

    Product.objects.update(description="tea " * 200)
    wide = agent.sql(f"{COUNTING} SELECT description FROM n, shop_product")
    assert 10 < len(wide["data"]) < 50
    assert f"first {len(wide['data'])} rows" in wide["note"]

    Product.objects.update(description="tea " * 100_000)
    assert "too large" in refused(agent.sql("SELECT description FROM shop_product"))

    for tangle in ("1 FROM a" + " JOIN a" * 40, "date(" * 30 + "1" + ")" * 30):
        assert "too intricate" in refused(agent.sql(f"SELECT {tangle}"))

    monkeypatch.setattr(base, "TIME_LIMIT", 0.5)
    slow = f"{COUNTING} SELECT sum(a.i + b.i + c.i + d.i) FROM n a, n b, n c, n d"
    assert "stopped after 0.5 seconds" in refused(agent.sql(slow))


def test_the_database_itself_refuses_a_write_that_got_past_the_parser():
    with connect() as db, pytest.raises(ToolError):
        db.write("DELETE FROM shop_product")

    assert Product.objects.count() == 3


WRITES = [
    "UPDATE shop_product SET stock = 0",
    "DELETE FROM shop_product",
    "INSERT INTO shop_tag (name) VALUES ('new')",
]


def test_a_change_needs_the_option_a_terminal_and_a_yes(agent):
    agent.options["operator"] = Person()
    for query in WRITES:
        assert "--allow-dangerous" in refused(agent.sql(query))
    agent.allow_dangerous(None)
    for query in WRITES:
        assert "no terminal" in refused(agent.sql(query))
    agent.allow_dangerous(Person(says=False))
    for query in WRITES:
        assert "declined" in refused(agent.sql(query))

    assert sorted(Product.objects.values_list("stock", flat=True)) == [0, 2, 4]


def test_the_operator_confirms_the_very_statement_that_runs(agent):
    operator = agent.allow_dangerous(Person())

    result = agent.sql("UPDATE shop_product SET description = 'a\n\x1b[2K' /* x */ WHERE stock > 0")

    [question] = operator.asked
    statement = question.splitlines()[-1].replace("`", "").replace('"', "").replace("public.", "")
    assert statement == r"UPDATE shop_product SET description = 'a\n\x1b[2K' WHERE stock > 0"
    assert result["preview"] == "2 rows changed"
    assert Product.objects.filter(description="a\n\x1b[2K").count() == 2
    assert agent.sql("UPDATE auth_user SET first_name = 'Bo' WHERE auth_user.id > 0")["success"]
    assert get_user_model().objects.get().first_name == "Bo"
    assert agent.sql(WRITES[2])["preview"] == "1 row changed"
    assert agent.sql("DELETE FROM shop_tag WHERE name = 'new'")["preview"] == "1 row changed"


def test_a_name_that_postgresql_would_shorten_copies_no_hidden_column(agent):
    operator = agent.allow_dangerous(Person())

    for row in ("u" * 63, "é" * 31 + "u"):
        query = f'UPDATE auth_user AS "{row}a" SET first_name = CAST("{row}b" AS char(99))'
        assert "shorter" in refused(agent.sql(query))

    assert (get_user_model().objects.get().first_name, operator.asked) == ("", [])


def test_a_query_that_is_repeated_after_a_change_sees_the_change(agent, model):
    operator = agent.allow_dangerous(Person())
    read = ("execute_sql_query", {"query": "SELECT sum(stock) AS tins FROM shop_product"})
    write = ("execute_sql_query", {"query": "UPDATE shop_product SET stock = stock + 1"})
    for call in (read, write, read, write):
        script_calls(model, call)

    run = shop.ask("Add a tin of each.", **agent.options)
    list(run.stream())

    counts = [result.data["data"] for result in run.tool_results if "data" in result.data]
    assert [int(row["tins"]) for [row] in counts] == [6, 9]
    assert len(operator.asked) == 1


def test_a_confirmed_change_cannot_reach_a_secret_or_the_log(agent):
    operator = agent.allow_dangerous(Person())

    for query in for_this_database("""
        UPDATE auth_user SET first_name = password
        UPDATE auth_user SET password = 'mine'
        UPDATE auth_user SET first_name = CAST(auth_user AS text)
        UPDATE auth_user AS u SET first_name = concat(u.*)
        UPDATE auth_user AS u SET first_name = u.row_to_json
        UPDATE auth_user NATURAL JOIN shop_product SET first_name = 'x'
        UPDATE shop_product SET description = (SELECT password FROM auth_user)
        UPDATE auth_user SET first_name = 'x' RETURNING *
        DELETE FROM auth_user WHERE password LIKE 'z%'
        DELETE FROM django_session
        DELETE FROM aigateway_aiusagelog
        INSERT INTO shop_tag (name) SELECT word FROM users_backup
        INSERT INTO auth_user VALUES (9, 'mine')
        ALTER TABLE auth_user RENAME COLUMN password TO note
        CREATE VIEW peek AS SELECT password AS note FROM auth_user
        DROP TABLE shop_tag
        EXPLAIN DELETE FROM shop_tag
    """):
        refused(agent.sql(query))
    assert operator.asked == []
    assert AiUsageLog.objects.exists()

    # PostgreSQL's own message would quote the whole row.
    assert "nothing was changed" in refused(agent.sql("UPDATE auth_user SET username = NULL"))
