from envbot.writeback.omissions import LAYOUT
from envbot.writeback.verify import check_file, fields_of
from tests.writeback.helpers import CONTEXT, FILE, HEAD, load


def test_a_valid_file_that_declares_other_fields_than_expected_is_refused():
    wanted, other = (HEAD + f"environments: {{build: {{description: {x}}}}}\n" for x in "ab")
    expected = fields_of(load({FILE: wanted}).entries)
    assert check_file(FILE, wanted.encode(), expected, CONTEXT).raw == wanted.encode()
    assert check_file(FILE, other.encode(), expected, CONTEXT) == LAYOUT
