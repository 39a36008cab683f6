from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest

from monitor.source.decoding.cells import Cells
from monitor.source.decoding.ids import read_ids
from monitor.source.relation import Kind

SOME_UUID = UUID("123e4567-e89b-12d3-a456-426614174000")


def id_of(*parts):
    ids, missing = read_ids([Cells.of_objects([part], Kind.ANY) for part in parts])
    return None if missing[0] else int(ids[0])


def test_the_hashes_are_those_in_existing_states():
    ids = [id_of("order-17"), id_of("zoë"), id_of(SOME_UUID), id_of(1.5), id_of(2**64 - 1), id_of("eu", 7)]
    assert ids == [
        7090179592797697097,
        9053101884656049483,
        8337545882738740487,
        2683203442082522018,
        4989673606099285114,
        5558404436210370907,
    ]


@pytest.mark.parametrize("number", [0, 7, -7, 123, 10**18, 2**63 - 1, -(2**63)])
def test_an_integer_is_itself_in_every_type(number):
    assert {id_of(each) for each in (number, Decimal(number), f"{number}", f" {number} ")} == {number}


def test_whole_fractions_are_integers():
    assert id_of(123.0) == id_of(Decimal("123.00")) == 123


def test_other_spellings_of_a_number_are_other_ids():
    texts = ["7", "007", "+7", "7.0", "-0", "0", "-", "-07", str(2**63), str(2**64 + 7), str(-(2**63) - 1), "a", "A"]
    assert len({id_of(text) for text in texts} - {-(2**63)}) == len(texts)


def test_a_uuid_is_one_id_in_every_spelling():
    spellings = [SOME_UUID, SOME_UUID.bytes, str(SOME_UUID).upper(), SOME_UUID.hex, f" {SOME_UUID} "]
    assert len({id_of(each) for each in spellings}) == 1
    assert id_of(str(SOME_UUID).replace("-", "_")) != id_of(SOME_UUID) != id_of(SOME_UUID.hex.replace("0", "g"))


def test_the_order_of_a_composite_matters_and_its_types_do_not():
    assert id_of(1, 2) == id_of("1", 2.0) != id_of(2, 1)


@pytest.mark.parametrize("parts", [[None], [""], ["  "], [float("nan")], [1, None]])
def test_a_blank_part_is_no_id(parts):
    assert id_of(*parts) is None


def test_an_id_does_not_depend_on_its_neighbours():
    values = ["a", 5, None, "zoë", str(SOME_UUID), "x" * 36, "12", 2.5, "ab", b"raw", "x" * 300]
    ids, missing = read_ids([Cells.of_objects(values, Kind.ANY)])
    assert np.where(missing, None, ids).tolist() == [id_of(value) for value in values]


def test_similar_texts_are_spread_evenly():
    ids, _ = read_ids([Cells.of_objects([f"payment-{number}" for number in range(100_000)], Kind.TEXT)])
    ones = np.unpackbits(ids.view(np.uint8)).reshape(-1, 64).mean(axis=0)
    assert len(set(ids.tolist())) == len(ids)
    assert np.abs(ones - 0.5).max() < 0.01
