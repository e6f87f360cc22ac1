import numpy as np

from fastid_ext.text.records import Records

def make_postings(records: Records, column: int) -> dict[str, np.ndarray]: ...
