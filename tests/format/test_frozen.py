"""Files that were written once and that every later release must read. Never regenerate them."""

import json
from unittest import mock

import pytest

import rcode
from frames import blocks_of
from rcode.format import catalog
from rcode.format.catalog import Model
from rcode.format.container.block import Form
from rcode.format.container.header import Kind
from rcode.format.models import named
from rcode.format.models.mixing import recipe
from rcode.theory import pair
from specimens import DIGESTS, FROZEN, digest, frozen

FILES = frozen()
EXPECTED = json.loads(DIGESTS.read_text())


@pytest.mark.parametrize("name", sorted({*FILES, *EXPECTED}))
def test_a_frozen_file_decodes_as_it_did(name):
    assert digest(FILES[name], threads=1) == digest(FILES[name], threads=3) == EXPECTED[name]


@pytest.mark.parametrize("path", sorted(FROZEN.glob("invalid/*.rcd")), ids=lambda path: path.stem)
def test_an_invalid_file_is_refused_for_its_cause(path):
    with pytest.raises(rcode.FormatError, match=path.name.partition(".")[0].replace("-", " ")):
        rcode.decompress(path.read_bytes())


def test_the_files_cover_the_format():
    blocks = [block for blob in FILES.values() for block in blocks_of(blob)]
    assert {block.header.kind for block in blocks} == set(Kind) - {Kind.MARK}
    assert {block.form for block in blocks} == set(Form)
    assert {block.model for block in blocks} == set(Model) - {Model.PRIMED}  # see test_prior.py
    with (
        mock.patch.object(catalog, "decode", wraps=catalog.decode) as decode,
        mock.patch.object(recipe, "load", wraps=recipe.load) as load,
    ):
        for blob in FILES.values():
            digest(blob)
    assert {call.args[0] for call in load.call_args_list} == set(recipe.STANDARD)
    payloads = [call.args[1] for call in decode.call_args_list if call.args[0] == Model.NAMED]
    assert set(map(named.describe, payloads)) == set(map(", ".join, pair.names()))
