"""Every user's vector as of one model's fit, in memory."""

import numpy as np
from sqlalchemy import Connection

from tastemap.records import Floats
from tastemap.store.database import Database
from tastemap.store.model_contents import count_user_vectors, read_user_vectors

UNIT = 2**15 - 1  # whole numbers: half the memory of float32, and five times as quick as float16


class UserEmbeddings:
    def __init__(
        self, database: Database, connection: Connection, model_id: int, dimensions: int
    ) -> None:
        count, start = count_user_vectors(connection, model_id), 0
        self.user_keys = np.empty(count, np.int32)
        self._vectors = np.empty((count, dimensions), np.int16)
        for keys, vectors in read_user_vectors(database, connection, model_id):
            rows, start = slice(start, start + len(keys)), start + len(keys)
            self.user_keys[rows] = keys
            self._vectors[rows] = np.rint(vectors.astype(np.float32) * UNIT)

    def cosines(self, taste: Floats) -> Floats:
        """Of each user's vector with a unit vector."""
        # One call: `@` would copy them as floats, and a loop would keep waiting for the GIL.
        cosines: Floats = np.einsum("ij,j->i", self._vectors, taste / UNIT)
        return cosines.clip(-1, 1)
