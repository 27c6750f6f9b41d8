import pytest

from tastemap.errors import InputError
from tastemap.files.users import read_user_ids


@pytest.mark.parametrize(
    "text",
    [
        "007\nann\n12\n",
        "user_id\n007\nann\n12\n007\n",
        "\ufeffCustomer ID\r\n 007\r\n\r\nann\r\n12",
        "Subscribers, May\n\nName;Customer ID;Email\nBo;007;b@x\nAnn;ann;a@x\nCy;12;c@x\n",
        '[{"user_id": "007"}, {"user_id": "ann"}, {"user_id": 12}]',
    ],
)
def test_users_are_read_however_the_file_was_saved(tmp_path, text):
    (file := tmp_path / "users.txt").write_text(text, newline="")
    assert read_user_ids(file) == ["007", "ann", "12"]


def test_a_table_with_no_column_of_users_is_refused(tmp_path):
    (file := tmp_path / "users.csv").write_text("city,town\nOslo,Moss\n")
    with pytest.raises(InputError, match="user_id"):
        read_user_ids(file)
