"""What LRGNN's search is compared with.

`drnas.py` and `darts_pt.py` use only lrgnn's public names. Copy one to start your own.
"""
