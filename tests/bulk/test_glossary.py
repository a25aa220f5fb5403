import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from aigateway.models import AiGlossaryTerm
from tests.bulk.translated import Blend, declare_translations
from tests.tools.fixtures import person

pytestmark = pytest.mark.django_db
URL = "/admin/aigateway/aiglossaryterm/"
TERMS = {("tin, small", "fr", "boîte"), ("tin, small", "de", "Dose"), ("Sencha", "", "")}


@pytest.fixture(autouse=True)
def _signed_in(client, owner):
    declare_translations(Blend)
    client.force_login(owner.user)


def upload(client, data):
    file = SimpleUploadedFile("terms.csv", data if isinstance(data, bytes) else data.encode())
    return client.post(f"{URL}import/", {"file": file}, follow=True).text


def stored():
    return set(AiGlossaryTerm.objects.values_list("term", "language", "translation"))


@pytest.mark.parametrize(
    "text",
    [
        'en,fr,de\n"tin, small",boîte,Dose\nSencha,,\n',
        "\ufeffsep=;\r\nEnglish;Français;Deutsch;\r\ntin, small;boîte;Dose;\r\nSencha\r\n;;;\r\n",
        "Ours\t\r\r\t GERMAN \tTerm\tFrench (fr)\r\tDose\ttin,\u00a0 small\tboîte \r\t\tSencha",
        'en, fr, de, notes\n"tin, small", "boi\u0302te", Dose, "two\nlines"\nSencha\nSencha\n',
    ],
)
def test_a_file_reads_the_same_however_a_spreadsheet_saved_it(client, text):
    assert "Terms added: 3" in upload(client, text)
    assert stored() == TERMS


def test_a_second_file_changes_only_what_it_names(client):
    upload(client, 'en,fr,de\n"tin, small",boîte,Dose\nSencha,,\n')
    page = upload(client, "en;fr;it\nTin, Small;pot;latta\n")
    assert "Terms added: 0. Changed: 1." in page
    assert "were not read: it." in page
    assert stored() == TERMS - {("tin, small", "fr", "boîte")} | {("tin, small", "fr", "pot")}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("tin,boîte\n", "Start with one such as: en,fr,de"),
        ("en,fr\ntin,boîte\n".encode("cp1252"), "CSV UTF-8"),
        ("en,fr\ntin,pot\n".encode("utf-16-le"), "CSV UTF-8"),
        ("en\tfr\r\ntin\tboîte\r\n".encode("utf-16"), "CSV UTF-8"),
        ("en,fr\ntin,pot\nTin,boîte\n", "Line 3 gives “Tin” a second translation"),
        ("en,fr\ntea,thé\ntin, small,pot\n", "Line 3 has more cells"),
        ('en,fr\ntin,"pot\ntea,thé\n', "Check its quotation marks"),
        ("en,fr\n,pot\n", "Line 2 has no term"),
        ("en,fr\ntin,#N/A\n", "Line 2 holds “#N/A”"),
        ("en,fr,French\ntin,pot,boîte\n", "Two columns"),
        pytest.param("en,fr\n" + "tin,pot\n" * 300_000, "larger than 2 MB", id="large"),
    ],
)
def test_a_file_that_is_unclear_is_refused_whole_with_the_cause(client, data, said):
    assert said in upload(client, data)
    assert not stored()


def test_a_term_can_be_typed_once_for_a_language(client):
    client.post(f"{URL}add/", {"term": " Tin ", "language": "fr", "translation": "boîte"})
    page = client.post(f"{URL}add/", {"term": "tin", "language": "fr", "translation": "pot"})
    assert "already has this term" in page.text
    assert stored() == {("Tin", "fr", "boîte")}
    assert "French" in client.get(URL).text


def test_importing_takes_the_permissions_to_add_and_to_change(client):
    client.force_login(person("clerk", "aigateway.add_aiglossaryterm"))
    assert client.get(f"{URL}import/").status_code == 403


def test_the_list_counts_terms(client):
    AiGlossaryTerm.objects.bulk_create(AiGlossaryTerm(term=term) for term in ("tin", "pot", "cup"))
    assert "3 glossary terms" in client.get(URL).text
