"""Lets an object's successor keep what was worked out for it and still holds."""


def inheriting[Heir](heir: Heir, earlier: object, *names: str) -> Heir:
    """`heir`, with those of these cached properties that `earlier` has a value for."""
    known = vars(earlier)
    vars(heir).update({name: known[name] for name in names if name in known})
    return heir
