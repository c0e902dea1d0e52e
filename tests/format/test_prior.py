"""Priors for short messages."""

import math
import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import rcode
import supplied_specimens
from frames import flipped
from rcode.theory import papers
from rcode_cli.main import rcode as command

RNG = np.random.default_rng(0)
CHANCES = np.arange(20, 0, -1) ** 2 / 2870
SAMPLES = [RNG.choice(20, 50, p=CHANCES).astype(np.uint8) for _ in range(200)]
MESSAGE = RNG.choice(20, 50, p=CHANCES).astype(np.uint8)
LINES = [b'{"sensor": "gate-%d", "state": "open"}' % number for number in range(40)]


@pytest.fixture(scope="module")
def prior():
    return rcode.train(SAMPLES, family="categorical")


def round_trip(message, prior):
    blob = rcode.compress(message, prior=prior)
    restored = rcode.decompress(blob, prior=rcode.Prior.from_bytes(prior.to_bytes()))
    assert type(restored) is type(message)
    np.testing.assert_array_equal(restored, message)
    return blob


def test_a_message_costs_its_information_and_19_bytes_at_most(prior):
    assert len(round_trip(MESSAGE, prior)) <= -np.log2(CHANCES[MESSAGE]).sum() / 8 + 16
    assert len(round_trip(MESSAGE[:0], prior)) <= 16


def test_a_prior_is_the_predictor_after_the_samples(prior):
    counts, bits = np.bincount(np.concatenate(SAMPLES)) + 0.5, 0.0
    for symbol in MESSAGE:
        bits -= math.log2(counts[symbol] / counts.sum())
        counts[symbol] += 1
    for _ in range(2):  # a message leaves no trace in the prior
        report = rcode.report(MESSAGE, prior=prior)
        assert report.model_bits == pytest.approx(bits)
        assert 0 < report.coded_bits - bits < 1.1


def test_a_prior_for_counts():
    samples = RNG.poisson(40, (30, 10))
    prior = rcode.train(samples, family="poisson")
    round_trip(samples[0], prior)
    chance = papers.poisson_predictive(33, samples.size, samples.sum())
    assert 2 ** -rcode.report([33], prior=prior).model_bits == pytest.approx(chance)


def test_a_prior_with_an_order_learns_what_follows_what():
    plain, markov = (round_trip(LINES[7], rcode.train(LINES, order=k)) for k in (None, 2))
    assert len(markov) < len(plain) - 5


def test_a_message_may_reach_beyond_the_samples(prior):
    message = np.append(MESSAGE, np.uint8(21))
    assert len(round_trip(message, prior)) <= len(round_trip(MESSAGE, prior)) + 4
    round_trip(np.array([0, 1, 3]), rcode.train([0, 1, 1], family="binomial:trials=1"))
    with pytest.raises(ValueError, match="position 1 is negative"):
        rcode.compress(np.array([1, -1]), prior=prior)


def test_a_missing_or_wrong_prior_is_a_format_error(prior):
    blob = rcode.compress(MESSAGE, prior=prior)
    assert prior.id in rcode.info(blob).blocks[0].description
    for wrong in (None, rcode.train(SAMPLES[1:])):
        with pytest.raises(rcode.FormatError, match=f"needs the prior {prior.id}"):
            rcode.decompress(blob, prior=wrong)
    with pytest.raises(TypeError, match="from_bytes"):
        rcode.decompress(blob, prior=prior.to_bytes())
    with pytest.raises(ValueError, match="its own model"):
        rcode.compress(MESSAGE, prior=prior, family="poisson")


def test_the_stored_form_is_stable_and_checked(prior):
    stored = prior.to_bytes()
    assert rcode.train(SAMPLES[::-1]).to_bytes() == stored
    assert pickle.loads(pickle.dumps(prior)) == prior
    for at in range(len(stored)):
        for damaged in (flipped(stored, at), stored[:at]):
            with pytest.raises(rcode.FormatError):
                rcode.Prior.from_bytes(damaged)


@pytest.mark.parametrize(
    ("samples", "message"),
    [([], "no values"), ([[1, -2]], "position 1 of the samples"), (["text"], "encode it")],
)
def test_bad_samples_are_refused(samples, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rcode.train(samples)


def test_the_commands(tmp_path):
    def run(*words):
        return CliRunner().invoke(command, list(map(str, words)))

    (folder := tmp_path / "samples").mkdir()
    for number, line in enumerate(LINES):
        (folder / f"{number}.json").write_bytes(line)
    stored, message = tmp_path / "gates.prior", folder / "7.json"
    assert run("train", folder, "--order", 2, "-o", stored).exit_code == 0
    assert stored.read_bytes() == rcode.train(LINES, order=2).to_bytes()
    assert "exists already" in run("train", folder, "-o", stored).stderr
    assert run("compress", message, "--prior", stored, "--rm").exit_code == 0
    packed = folder / "7.json.rcd"
    assert run("test", packed, "--prior", stored).exit_code == 0
    for refusal in (run("test", packed).stderr, run("decompress", packed).stderr):
        assert "needs the prior" in refusal
        assert "damaged" not in refusal
    assert run("decompress", packed, "--prior", stored).exit_code == 0
    assert message.read_bytes() == LINES[7]


@pytest.mark.parametrize("name", supplied_specimens.CASES)
def test_a_frozen_file_decodes_with_its_labels_or_its_prior(name):
    blob, options, values = supplied_specimens.frozen(name)
    np.testing.assert_array_equal(rcode.decompress(blob, **options), values)
