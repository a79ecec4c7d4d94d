"""Options in words, for the names of methods in tables and figures."""

_WORDS = {
    "search": "{} search",
    "block": "{} block",
    "variant": "{}",
    "model": "{}",
    "ops": "{} ops",
    "cells": "{} cells",
    "model.layers": "{} layers",
    "train.epochs": "{} epochs",
    "train.ensemble": "ensemble of {}",
    "train.lr": "learning rate {}",
    "train.hidden": "hidden size {}",
    "time_limit": "{} s",
}


def option_in_words(key: str, value: str) -> str:
    """`merge=[sum,max]` is "merge sum/max", and `search=random` is "random search"."""
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1].replace(",", "/")
    usual = f"{key.removeprefix('train.').removeprefix('model.')} {{}}"
    return _WORDS.get(key, usual.replace(".", " ").replace("_", " ")).format(value)


def key_in_words(key: str) -> str:
    return (
        option_in_words(key, "").strip().removesuffix(" of") if key != "time_limit" else "seconds"
    )
