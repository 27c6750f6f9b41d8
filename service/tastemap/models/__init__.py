"""One module or folder per algorithm. Arrays in, arrays out."""

from typing import Literal

# Each names a module here, whose RECIPE is a `recipe.Recipe`.
RecipeName = Literal["auto", "classic"]
