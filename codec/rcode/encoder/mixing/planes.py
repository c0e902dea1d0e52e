"""A few planes, such as colours, each as its difference from the one before.

The mixer's regression could find that too, but only slowly, since the planes are so alike.
"""

from functools import partial

import numpy as np

from rcode.encoder import axes, sampling
from rcode.encoder.entropy import entropy_bits
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded, Encode
from rcode.format.transforms import copies
from rcode.format.transforms.copies import NEW, Copies

_FEW_PLANES = 8
_PATCH_SIDE = 128
_PAYS = 0.9  # of the bits of the planes' own gradients


def encode(profile: Profile, below: Router) -> Coded | None:
    values = profile.values
    is_last = values.shape[-1] <= _FEW_PLANES
    planes = np.moveaxis(values, -1, 0) if is_last else values
    if values.ndim != 3 or values.dtype == bool or len(planes) > _FEW_PLANES:
        return None
    patch = sampling.middle(planes, (_FEW_PLANES, _PATCH_SIDE, _PATCH_SIDE)).astype(np.int64)
    gradients = np.diff(patch)
    if entropy_bits(np.diff(gradients, axis=0).ravel()) > _PAYS * entropy_bits(
        gradients[1:].ravel()
    ):
        return None
    write = partial(_write, encode_part=below)
    return axes.write_last_first(values, write) if is_last else write(values)


def _write(planes: np.ndarray, encode_part: Encode) -> Coded:
    return copies.write(Copies(planes[:0], np.arange(NEW, len(planes) - 1)), planes, encode_part)
