"""What a plan is asked to do."""

import time
from dataclasses import dataclass, field

from lrgnn.config.schema import Config


@dataclass(frozen=True)
class Request:
    config: Config
    command_line: str  # repeats the run in a new folder
    cores: int
    name: str | None = None  # in a sweep: the options that set this job apart
    group: str | None = None  # in a sweep: the sweep's name
    shares_terminal: bool = False  # with other jobs, so it cannot draw a live display
    started: float = field(default_factory=time.time)  # A time limit counts from here.
