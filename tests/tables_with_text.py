"""A small table with all that boosters and exports have to cope with."""

import numpy as np
import pandas as pd


def customers(n_rows=90, seed=0):
    """The label follows from the town alone."""
    rng = np.random.default_rng(seed)
    town = rng.choice(["Paris", "Oslo", "Rome"], n_rows)
    table = pd.DataFrame(
        {
            "age [years]": rng.normal(40, 10, n_rows),
            "town": town,
            "doors": rng.choice(np.array(["02", "4", "more", None]), n_rows),
            "is_new": rng.random(n_rows) < 0.5,
        }
    )
    table.loc[3, "age [years]"] = np.nan
    return table, pd.Series(town).map({"Paris": "yes", "Oslo": "no", "Rome": "maybe"}).to_numpy(str)


def node(name, **parameters):
    return {"node": name, "parameters": parameters}
