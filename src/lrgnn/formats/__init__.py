"""The rules for what earlier releases stored. A new run loads nothing from here."""
