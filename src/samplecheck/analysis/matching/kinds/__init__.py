"""How each kind of profile is compared with a build. `model/kinds.py` describes the kinds."""
