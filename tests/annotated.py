"""A small AnnData with every kind of array that such files hold."""

import anndata
import numpy as np
import pandas as pd
import scipy.sparse


def annotated_cells():
    counts = np.random.default_rng(0).poisson(0.3, (40, 30)).astype(np.float32)
    cells = {
        "kind": pd.Categorical(["T", "B", None, "NK"] * 10),
        "note": [f"π {index}" for index in range(40)],
        "depth": pd.array([1, None] * 20, "Int32"),
        "passed": counts[:, 0] > 0,
    }
    return anndata.AnnData(
        scipy.sparse.csr_matrix(counts),
        obs=pd.DataFrame(cells, index=[f"cell-{index}" for index in range(40)]),
        obsm={"pca": counts[:, :3] / 7},
        uns={"title": "blood", "seed": 3, "genes": np.array(["a", "bb"]), "none": np.zeros(0)},
    )


def assert_same_cells(read, written):
    np.testing.assert_array_equal(read.X.toarray(), written.X.toarray(), strict=True)
    np.testing.assert_array_equal(read.obsm["pca"], written.obsm["pca"], strict=True)
    for ours, theirs in (read.obs, written.obs), (read.var, written.var):
        assert ours.to_csv() == theirs.to_csv()
    for name, value in written.uns.items():
        assert np.asarray(read.uns[name]).tolist() == np.asarray(value).tolist()
