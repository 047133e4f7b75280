"""What the operator has decided on who is served by what. The latest record of each name counts."""

from msgspec import Struct, to_builtins


class Tuning(Struct, frozen=True, omit_defaults=True):
    """The blend's settings. Each multiplies its usual strength."""

    chance: float = 1.0
    """For new posts to be seen."""
    downvotes: float = 1.0
    fatigue: float = 1.0
    """Of posts that were shown and ignored."""


class Arm(Struct, frozen=True, omit_defaults=True):
    """A strategy with its settings, or with the strategy `site` the frontend's own list."""

    name: str
    strategy: str
    tuning: Tuning = Tuning()


class Default(Struct, tag="default", frozen=True):
    """What serves everyone who is in no experiment. Its name is empty."""

    name: str
    timestamp: float
    arm: Arm


class Experiment(Struct, tag="experiment", frozen=True, omit_defaults=True):
    """Its `id` tells it from an earlier one of the same name."""

    name: str
    timestamp: float
    id: str
    arms: tuple[Arm, ...]
    shares: tuple[tuple[float, float], ...]
    """Each time at which it took in more users, the first being its start, and their share."""
    interleaves: bool = False
    stopped_at: float | None = None
    is_deleted: bool = False


Serving = Default | Experiment
SITE = "site"
BLEND = Arm("blend", "blend")


def arm_text(arm: Arm) -> str:
    """Its strategy and settings, as an operator writes them.

    >>> arm_text(Arm("calm", "blend", Tuning(chance=0)))
    'blend:chance=0'
    """
    changed = {name: value for name, value in to_builtins(arm.tuning).items() if value != 1}
    return arm.strategy + "".join(f":{name}={value:g}" for name, value in changed.items())
