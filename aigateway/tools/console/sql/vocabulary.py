"""Everything that a statement may be made of. What is not listed here is refused."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The names of sqlglot's classes. A subclass does not count as its parent.
NODES = words("""
    Select Union Intersect Except Subquery With CTE From Join Lateral Table TableAlias Values Where
    Group Rollup Cube GroupingSets Having Order Ordered Limit Offset Fetch LimitOptions Distinct
    Window WindowSpec WithinGroup Filter Alias Column Identifier Star Tuple Paren Var Schema
    Literal Boolean Null Interval Array Bracket DataType DataTypeParam Cast Collate AtTimeZone
    And Or Xor Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Exists Any All
    Like ILike Glob SimilarTo Escape Add Sub Mul Div IntDiv Mod Neg Pos DPipe BitwiseAnd BitwiseOr
    Case If Anonymous Ceil Floor Extract Substring StrPosition Trim Initcap GroupConcat
    CurrentDate CurrentTime CurrentTimestamp Localtime Localtimestamp
    JSONExtract JSONExtractScalar JSONBExtract JSONBExtractScalar JSONBContainsTopKey JSONValue
    JSONPath JSONPathRoot JSONPathKey JSONPathSubscript JSONArrayAgg ArrayContainsAll
""")
# SQLite's REGEXP is Python's, which no time limit could stop.
DIALECT_NODES = {"postgres": words("RegexpLike RegexpILike")}

TYPES = words("""
    BOOLEAN TINYINT SMALLINT INT BIGINT UBIGINT DECIMAL FLOAT DOUBLE CHAR VARCHAR TEXT BINARY UUID
    DATE TIME DATETIME TIMESTAMP TIMESTAMPTZ INTERVAL JSON JSONB ARRAY
""")

# None of them reads a file, a table or a setting, runs SQL, waits, or changes anything.
COMMON_FUNCTIONS = words("""
    count sum avg min max coalesce nullif
    row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value
    nth_value abs round sign ceiling power pow sqrt exp ln log log10 mod pi
    lower upper length substr substring replace ltrim rtrim concat concat_ws date
""")
SERVER_FUNCTIONS = words("""
    greatest least stddev stddev_pop stddev_samp variance var_pop var_samp percentile_cont
    percentile_disc left right reverse lpad rpad char_length character_length octet_length ascii
    regexp_replace regexp_substr regexp_instr now current_date current_time current_timestamp
""")
FUNCTIONS = {
    "sqlite": COMMON_FUNCTIONS
    | words("""
        total iif ifnull instr typeof printf format random trunc unicode
        time datetime julianday strftime unixepoch timediff
        json_extract json_array_length json_type json_valid json_group_array
    """),
    "postgres": COMMON_FUNCTIONS
    | SERVER_FUNCTIONS
    | words("""
        bool_and bool_or every array_agg mode corr covar_pop covar_samp regr_slope regr_intercept
        grouping trunc div width_bucket random btrim split_part strpos starts_with translate
        regexp_match regexp_like to_char to_number to_date to_timestamp date_trunc date_part
        date_bin age timezone make_date make_interval justify_interval generate_series
        array_length array_to_string string_to_array cardinality unnest json_agg jsonb_agg
        jsonb_typeof jsonb_array_length jsonb_extract_path_text jsonb_object_keys
        jsonb_array_elements jsonb_array_elements_text json_build_object jsonb_build_object
    """),
    "mysql": COMMON_FUNCTIONS
    | SERVER_FUNCTIONS
    | words("""
        ifnull isnull std median truncate format rand instr locate substring_index field find_in_set
        curdate curtime utc_date utc_timestamp time timestamp year quarter month week yearweek
        weekofyear weekday day dayofmonth dayofweek dayofyear hour minute second monthname dayname
        last_day makedate date_format time_format str_to_date date_add date_sub adddate subdate
        datediff timediff timestampdiff timestampadd time_to_sec sec_to_time to_days period_diff
        unix_timestamp from_unixtime convert_tz
        json_extract json_unquote json_length json_contains json_type json_valid json_keys
    """),
}
# Their first argument is one of these words, and no column.
TAKE_A_UNIT = words("timestampdiff timestampadd")
UNITS = words("microsecond second minute hour day week month quarter year")
