"""Cases are read as people and spreadsheets save them, or refused with the line at fault."""

import pytest

from aigateway.bulk.comparing import case_files
from aigateway.exceptions import InvalidAiArgumentError

CASES = [("Thé vert, fumé;\nbio", "green"), ("Assam", "")]


def read(text):
    return [(case.input, case.expected) for case in case_files.read(text.encode())]


@pytest.mark.parametrize(
    "text",
    [
        'input,expected\n"Thé vert, fumé;\nbio",green\nAssam\n',
        "\ufeffMy cases;;\r\n;;\r\nNote; Expected ;INPUT\r\n"
        'x;green;"Thé vert, fumé;\r\nbio"\r\n;;Assam',
        'input\texpected\r"Thé vert, fumé;\rbio"\tgreen\rAssam\t\rAssam\t\r',
        '{"Input": "Thé vert, fumé;\\nbio", "expected": "green"}\r\n\r\n{"input": "Assam"}',
    ],
)
def test_every_spelling_gives_the_same_cases(text):
    assert read(text) == CASES


def test_a_single_column_keeps_its_commas_and_json_keeps_its_values():
    assert read("input\nGreen, or black; or white?\n") == [("Green, or black; or white?", "")]
    assert read('{"input": "a\u2028b", "expected": 0}') == [("a\u2028b", "0")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,answer\na,b", "No row names the columns"),
        ("input,expected\n", "no case"),
        ("input,expected\na,b,c", "Line 2 has more cells"),
        ("```csv\ninput,expected\na,b\n```", "Line 4 holds only"),
        ("input,expected\n,b", "Line 2 has no input"),
        ("input,expected\na,#N/A", "Line 2 holds"),
        ("input,expected\na,b\na,c", "Line 3 expects another"),
        ("input,expected_output\na,b", "Rename “expected_output”"),
        ('{"input": "a"}\n{"input": ', "Line 2 is not a JSON object"),
        ("input\n" + "\n".join(map(str, range(1001))), "at most 1000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InvalidAiArgumentError, match=message):
        read(text)
