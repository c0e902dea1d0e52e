"""The names of the families and predictors. A file stores a name's position, so only append."""

from rcode.errors import FormatError
from rcode.format import wire

FAMILIES = (
    "bernoulli",
    "binomial",
    "categorical",
    "poisson",
    "geometric",
    "negative-binomial",
    "gaussian",
    "exponential",
    "inverse-gaussian",
)
PREDICTORS = (
    "jeffreys",
    "tilted",
    "xie-barron",
    "endpoint",
    "last-step",
    "forward",
    "snml",
    "nml",
)


def pack(family: str, predictor: str) -> bytes:
    return bytes([(FAMILIES.index(family) << 4) | PREDICTORS.index(predictor)])


def read(reader: wire.Reader) -> tuple[str, str]:
    family, predictor = divmod(reader.byte(), 1 << 4)
    if family >= len(FAMILIES) or predictor >= len(PREDICTORS):
        raise FormatError(
            "a block's family or predictor is unknown: upgrade rcode, or else the data is damaged"
        )
    return FAMILIES[family], PREDICTORS[predictor]
