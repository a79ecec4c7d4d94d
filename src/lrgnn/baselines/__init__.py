"""The hand-designed networks that LRGNN is compared with."""
